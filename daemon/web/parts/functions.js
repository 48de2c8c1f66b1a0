// The selected function, `fn`: the list in which it is chosen, and the bar that leads from it to other views.
/* global flameMatcher */
import { box, html } from "../dom.js";
import { valueText } from "../format.js";
import { filterPatternOf, selection, viewHref } from "../selection.js";
import { adjust, get, href } from "../state.js";
import { searchField, toolbar } from "./controls.js";
import { Grid, nameCell, shareCell } from "./grid.js";

/** @typedef {import("./slot.js").Job} Job */

/**
 * Keeps a grid to the rows that the search finds, with the selected function marked.
 * @template {{name: string}} Row
 * @param {Job} job
 * @param {Grid<Row>} grid
 * @param {Row[]} rows
 */
export function showFunctions(job, grid, rows, selected = () => get("fn")) {
    job.watch(() => {
        const matches = flameMatcher(get("search"));
        const chosen = selected();
        grid.show(
            rows.filter(({ name }) => matches(name)),
            ({ name }) => name === chosen,
        );
    });
}

/**
 * A view of one function, beside the list of all.
 * @param {Job} job
 * @param {(job: Job, name: string) => Promise<Node>} render
 * @param {{withTotal?: boolean, key?: () => string}} options The total is named "", and then the default.
 */
export async function besideFunctions(job, render, { withTotal = false, key = () => "" } = {}) {
    const { rows, total, unit } = await job.ask("top", { ...selection(), trim: "false", cum: true }, { quiet: true });
    const costliest = rows.reduce((most, row) => (row.flat > most.flat ? row : most), { name: "", flat: 0, cum: 0 });
    const selected = () => get("fn") || (withTotal ? "" : costliest.name);
    /** @type {Grid<FunctionRow>} */
    const grid = new Grid(
        "Functions",
        [
            { title: "Function", cell: ({ name }) => nameCell(name || "All functions") },
            { title: "Cum", width: 132, narrow: 80, cell: ({ cum }) => shareCell(valueText(cum, unit), cum / total) },
        ],
        { select: ({ name }) => adjust({ fn: name, line: "" }) },
    );
    showFunctions(job, grid, withTotal ? [{ name: "", flat: 0, cum: total }, ...rows] : rows, selected);
    return box(
        "div.split",
        box("aside", toolbar(searchField(job, "Search functions")), grid.element),
        job.slot(
            "div.fill",
            () => selected() + key(),
            (inner) => render(inner, selected()),
        ),
    );
}

/** @param {Job} job */
export function functionBar(job) {
    const bar = html("footer.function-bar", { "aria-label": "Selected function" });
    job.watch(() => {
        const fn = get("fn");
        /** @type {(text: string, filter: string) => Element} */
        const filterLink = (text, filter) => {
            const pattern = [filter !== "focus" && get(filter), filterPatternOf(fn)].filter(Boolean).join("|");
            return html(
                "a",
                { href: href({ [filter]: pattern, zoom: [], skip: "", fn: filter === "focus" && fn }) },
                text,
            );
        };
        bar.hidden = !fn;
        bar.replaceChildren(
            nameCell(fn),
            box(
                "div.actions",
                ...["Callers", "Source", "History"].map((text) =>
                    html("a", { href: viewHref(text.toLowerCase()) }, text),
                ),
            ),
            box(
                "div.actions",
                filterLink("Focus", "focus"),
                filterLink("Ignore", "ignore"),
                filterLink("Hide", "hide"),
            ),
            html("a.close", { "href": href({ fn: "" }), "aria-label": "Select no function" }, "×"),
        );
    });
    return bar;
}
