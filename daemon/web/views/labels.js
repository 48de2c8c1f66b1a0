// The cost for each value of a label, or of two. A row leads to the flame graph of just that.
import { box, html } from "../dom.js";
import { countText, numberText, valueText } from "../format.js";
import { choice, plain, toolbar } from "../parts/controls.js";
import { Grid, shareCell, sortRows } from "../parts/grid.js";
import { hottest } from "../parts/listing.js";
import { message } from "../parts/slot.js";
import { selection, varyingLabels, viewHref } from "../selection.js";
import { withLabel } from "../selector.js";
import { get, getAll, pick, visit } from "../state.js";

/** @param {BreakdownRow} row */
function narrowedHref({ labels }) {
    /** @type {(source: string) => string} */
    const narrow = (source) =>
        Object.entries(labels).reduce((text, [name, value]) => withLabel(text, name, value), source);
    return viewHref("flame", { source: getAll("source").map(narrow), base: getAll("base").map(narrow) });
}

/** @param {import("../parts/slot.js").Job} job */
async function render(job) {
    const { labels } = await job.ask("labels", pick(["source", "from", "to"]), { quiet: true });
    const names = varyingLabels(labels);
    if (names.length === 0) {
        return message("No labels tell these profiles apart", "Give some with profdb ingest --label, or in the agent.");
    }
    const chosen = [...new Set([get("label") || names[0], get("then")].filter(Boolean))];
    const { rows, unit, total } = await job.ask("breakdown", {
        ...selection(),
        granularity: "",
        label: chosen.join(","),
    });
    const largest = hottest(rows.map(({ value }) => value));
    /** @type {import("../parts/grid.js").Column<BreakdownRow>[]} */
    const columns = [
        ...chosen.map((name) => ({
            title: name,
            order: (/** @type {BreakdownRow} */ row) => row.labels[name],
            cell: (/** @type {BreakdownRow} */ row) =>
                html(row.labels[name] ? "a" : "a.faint", { href: narrowedHref(row) }, row.labels[name] || "(none)"),
        })),
        {
            title: "Cost",
            width: 300,
            narrow: 100,
            order: ({ value }) => value,
            cell: ({ value, share }) => shareCell(valueText(value, unit), share, { bar: value / largest }),
        },
        {
            title: "Per second",
            width: 110,
            order: (row) => row.per_second || 0,
            cell: (row) => (row.per_second ? valueText(row.per_second, unit) : ""),
        },
        {
            title: "Profiles",
            width: 90,
            order: ({ profiles }) => profiles,
            cell: ({ profiles }) => numberText(profiles),
        },
    ];
    sortRows(rows, columns, "Cost");
    const grid = new Grid("Labels", columns, { open: (row) => visit(narrowedHref(row)) });
    grid.show(rows);
    return box(
        "div.fill",
        toolbar(
            box("span.summary", box("b", valueText(total, unit)), ` · ${countText(rows.length, "row")}`),
            choice("By", "label", plain(names)),
            names.length > 1 && choice("Then by", "then", [["", "nothing"], ...plain(names)]),
        ),
        grid.element,
    );
}

/** @type {import("../main.js").View} */
export const labelsView = { name: "labels", title: "Labels", render };
