// A function's source with the cost of each line, opening to instructions; in a comparison, both texts lined up.
import { box, html, onResize } from "../dom.js";
import { baseName, growthText, percentText, valueText } from "../format.js";
import { besideFunctions } from "../parts/functions.js";
import { heatCell, hottest, lines, pairedLines, routineCard } from "../parts/listing.js";
import { message } from "../parts/slot.js";
import { against, isComparing, patternOf } from "../selection.js";
import { get } from "../state.js";

/** @typedef {(cost: Cost) => Element[]} CostCells */

const MOST_ROUTINES = 50;

/**
 * Each instruction under the calls that were inlined on the way to it.
 * @param {Instruction[]} instructions
 * @param {CostCells} costCells
 */
function instructionRows(instructions, costCells) {
    /** @type {string[]} */
    let shown = [];
    return instructions.flatMap((instruction) => {
        const calls = instruction.inlined.map((call) => `${call.function}  ${baseName(call.file)}:${call.line}`);
        const firstNew = calls.findIndex((call, level) => call !== shown[level]);
        shown = calls;
        /** @type {(level: number, text: string) => Element} */
        const code = (level, text) => box("span.code", "    ".repeat(level + 1) + text);
        const rows = calls
            .map((call, level) => box("div.row.inlinesrc", code(level, call)))
            .slice(firstNew < 0 ? calls.length : firstNew);
        return instruction.synthetic
            ? rows
            : [
                ...rows,
                box(
                    "div.row",
                    box("span.number", instruction.address.toString(16)),
                    ...costCells(instruction),
                    code(calls.length, instruction.text),
                ),
            ];
    });
}

/**
 * @param {Routine} routine
 * @param {Listing} listing
 */
function plainCard(routine, { unit, total }) {
    const most = hottest(routine.lines.flatMap(({ flat, cum }) => [flat, cum]));
    /** @type {CostCells} */
    const costCells = ({ flat, cum }) => [flat, cum].map((value) => heatCell(valueText(value, unit), value / most));
    const rows = routine.lines.map((row) => {
        const spec = `row.${row.line === Number(get("line")) ? "marked" : ""}`;
        const cells = [box("span.number", String(row.line)), ...costCells(row), box("span.code", row.text)];
        const inside = instructionRows(row.instructions || [], costCells);
        return inside.length === 0
            ? html(`div.${spec}`, { "data-line": row.line }, ...cells)
            : box("details", html(`summary.${spec}`, { "data-line": row.line }, ...cells), box("div.asm", ...inside));
    });
    const sums = box(
        "span",
        "flat ",
        box("b", valueText(routine.flat, unit)),
        " · cum ",
        box("b", valueText(routine.cum, unit)),
        ` · ${percentText(routine.cum / total)}`,
    );
    return routineCard(routine, sums, lines(["line", "flat", "cum"], rows));
}

/**
 * @param {Routine} routine
 * @param {Listing} listing
 */
function pairedCard(routine, { unit, total, base_total }) {
    const isAbsolute = Boolean(get("absolute"));
    /** @type {(cost: Cost) => {base_value: number, value: number}} */
    const sides = ({ base_cum = 0, cum }) =>
        isAbsolute
            ? { base_value: base_cum, value: cum }
            : { base_value: base_cum / (base_total || 1), value: cum / (total || 1) };
    /** @type {(value: number) => string} */
    const toText = (value) => (isAbsolute ? valueText(value, unit) : percentText(value));
    const { base_value, value } = sides(routine);
    const sums = box("span", `cum ${toText(base_value)} → ${toText(value)} `, box("b", growthText(base_value, value)));
    return routineCard(
        routine,
        sums,
        pairedLines(
            routine.lines.map((row) => ({ ...row, ...sides(row) })),
            toText,
            Number(get("line")),
        ),
    );
}

/**
 * Only `list` lines two texts up, and only if both are stored. Otherwise the lines show differences.
 * @param {import("../parts/slot.js").Job} job
 * @param {string} re
 */
async function loadListing(job, re) {
    const paired = isComparing() && (await job.ask("list", { ...against({ normalize: false }), granularity: "", re }));
    if (paired && paired.base_total !== undefined) {
        return paired;
    }
    return job.ask(isComparing() ? "list" : "weblist", { ...against(), granularity: "", re });
}

/**
 * @param {import("../parts/slot.js").Job} job
 * @param {string} name
 */
async function renderFunction(job, name) {
    if (!name) {
        return message("No samples");
    }
    const listing = await loadListing(job, patternOf(name));
    const routines = listing.routines.sort((a, b) => Math.abs(b.cum) - Math.abs(a.cum)).slice(0, MOST_ROUTINES);
    if (listing.routines.length > MOST_ROUTINES) {
        job.notes.add(`These are the ${MOST_ROUTINES} costliest of ${listing.routines.length} functions.`);
    }
    const toCard = listing.base_total === undefined ? plainCard : pairedCard;
    const element = box("div.cards", ...routines.map((routine) => toCard(routine, listing)));
    const marked = element.querySelector(".marked");
    onResize(element, () => marked && marked.scrollIntoView({ block: "center" }));
    return element;
}

/** @type {import("../main.js").View} */
export const sourceView = {
    name: "source",
    title: "Source",
    follows: ["line"],
    render: (job) => besideFunctions(job, renderFunction, { key: () => get("line") }),
};
