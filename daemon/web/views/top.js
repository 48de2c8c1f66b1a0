// The table of functions; in a comparison, that of their changes.
import { box } from "../dom.js";
import { countText, growthText, percentText, signed, valueText } from "../format.js";
import { searchField, segments, toolbar } from "../parts/controls.js";
import { showFunctions } from "../parts/functions.js";
import { Grid, nameCell, shareCell, sortRows } from "../parts/grid.js";
import { hottest } from "../parts/listing.js";
import { bothSides, isComparing, selection, viewHref } from "../selection.js";
import { adjust, get, go, visit } from "../state.js";

/** @typedef {import("../parts/slot.js").Job} Job */
/** @typedef {import("../parts/grid.js").Column<FunctionRow>} Column */

/** @type {() => Column} */
const nameColumn = () => ({ title: "Function", cell: ({ name }) => nameCell(name), order: ({ name }) => name });

/**
 * @param {Job} job
 * @param {FunctionRow[]} rows
 * @param {Column[]} columns
 * @param {string} sort
 * @param {import("../dom.js").Child[]} controls
 */
function table(job, rows, columns, sort, ...controls) {
    sortRows(rows, columns, sort);
    const grid = new Grid("Functions", columns, {
        select: ({ name }) => adjust({ fn: name }),
        open: () => visit(viewHref("source")),
    });
    showFunctions(job, grid, rows);
    return box("div.fill", toolbar(...controls, searchField(job, "Search functions")), grid.element);
}

/** @param {Job} job */
async function renderTop(job) {
    const { rows, total, unit, profiles } = await job.ask("top", { ...selection(), trim: "false" });
    /** @type {(title: string, key: "flat" | "cum") => Column} */
    const costColumn = (title, key) => ({
        title,
        width: 150,
        narrow: 80,
        order: (row) => Math.abs(row[key]),
        cell: (row) => shareCell(valueText(row[key], unit), row[key] / total),
    });
    return table(
        job,
        rows,
        [costColumn("Flat", "flat"), costColumn("Cum", "cum"), nameColumn()],
        "Flat",
        box(
            "span.summary",
            box("b", valueText(total, unit)),
            ` · ${countText(profiles, "profile")} · ${countText(rows.length, "function")}`,
        ),
    );
}

/** @param {Job} job */
async function renderDiff(job) {
    const isAbsolute = Boolean(get("absolute"));
    const answer = await job.ask("diff", { ...bothSides(), per: isAbsolute ? "absolute" : "total" });
    const { rows, unit } = answer;
    const key = get("cost") === "cum" ? "cum" : "flat";
    /** @type {(row: FunctionRow) => number} */
    const before = (row) => (row[`base_${key}`] || 0) / (isAbsolute ? 1 : answer.base_total || 1);
    /** @type {(row: FunctionRow) => number} */
    const after = (row) => row[key] / (isAbsolute ? 1 : answer.total || 1);
    /** @type {(value: number) => string} */
    const toText = (value) => (isAbsolute ? valueText(value, unit) : percentText(value));
    const largest = hottest(rows.map((row) => after(row) - before(row)));
    /** @type {Column[]} */
    const columns = [
        { title: "Base", width: 84, narrow: 68, order: before, cell: (row) => toText(before(row)) },
        { title: "New", width: 84, narrow: 68, order: after, cell: (row) => toText(after(row)) },
        {
            title: "Change",
            width: 180,
            narrow: 90,
            order: (row) => Math.abs(after(row) - before(row)),
            cell: (row) => {
                const change = after(row) - before(row);
                return shareCell(signed(change, toText(change)), change / largest, {
                    detail: growthText(before(row), after(row)),
                });
            },
        },
        nameColumn(),
    ];
    return table(
        job,
        rows,
        columns,
        "Change",
        box(
            "span.summary",
            box("b", `${valueText(answer.base_total, unit)} → ${valueText(answer.total, unit)}`),
            ` · ${countText(rows.length, "function")}`,
        ),
        segments(
            [
                ["flat", "Flat"],
                ["cum", "Cum"],
            ],
            key,
            (cost) => go({ cost }),
        ),
    );
}

/** @type {import("../main.js").View} */
export const topView = {
    name: "top",
    title: "Top",
    render: (job) => (isComparing() ? renderDiff(job) : renderTop(job)),
};
