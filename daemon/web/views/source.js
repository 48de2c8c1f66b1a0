// A function's source with the cost of each line, opening to instructions; in a comparison, both texts lined up.
/* global BigInt */
import { box, html, onResize, revealIn } from "../dom.js";
import { baseName, growthText, percentText, valueText } from "../format.js";
import { besideFunctions } from "../parts/functions.js";
import { heatCell, hottest, lines, pairedLines, routineCard } from "../parts/listing.js";
import { message } from "../parts/slot.js";
import { against, isComparing, patternOf } from "../selection.js";
import { get } from "../state.js";

/** @typedef {(cost: Cost) => Element[]} CostCells */

const MOST_FUNCTIONS = 50;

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
                    box("span.number", BigInt(instruction.address).toString(16)),
                    ...costCells(instruction),
                    code(calls.length, instruction.text),
                ),
            ];
    });
}

/**
 * @param {Routine} routine
 * @param {Listing} listing
 * @param {number} most The cost of the function's hottest line.
 */
function plainPart(routine, { unit, total }, most) {
    /** @type {CostCells} */
    const costCells = ({ flat, cum }) => [flat, cum].map((value) => heatCell(valueText(value, unit), value / most));
    const rows = routine.lines.map((row) => {
        const spec = `row.${String(row.line) === get("line") ? "marked" : ""}`;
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
    return { sums, body: lines(["line", "flat", "cum"], rows) };
}

/**
 * @param {Routine} routine
 * @param {Listing} listing
 */
function pairedPart(routine, { unit, total, base_total }) {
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
    const rows = routine.lines.map((row) => ({ ...row, ...sides(row) }));
    return { sums, body: pairedLines(rows, toText, Number(get("line"))) };
}

/**
 * The parts keep their own sums, which do not add up where the function calls itself.
 * @param {Routine[]} routines The parts of one function.
 * @param {Listing} listing
 */
function functionCard(routines, listing) {
    const most = hottest(routines.flatMap((routine) => routine.lines.flatMap(({ flat, cum }) => [flat, cum])));
    const parts = routines.map((routine) =>
        listing.base_total === undefined ? plainPart(routine, listing, most) : pairedPart(routine, listing),
    );
    if (parts.length === 1) {
        return routineCard(routines[0], parts[0].sums, parts[0].body);
    }
    const content = box("div", ...parts.map(({ sums, body }) => box("div.part", box("p", sums), body)));
    return routineCard(routines[0], "", content);
}

/**
 * Addresses are read as text, since a kernel's have more digits than a number holds.
 * @param {import("../parts/slot.js").Job} job
 * @param {import("../state.js").Values} values
 * @returns {Promise<Listing>}
 */
async function loadInstructions(job, values) {
    return JSON.parse((await job.text("weblist", values)).replace(/("address":)(\d+)/g, "$1\"$2\""));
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
    const values = { ...against(), granularity: "", re };
    return isComparing() ? job.ask("list", values) : loadInstructions(job, values);
}

/**
 * `weblist` gives a long function in several parts. The costliest function comes first.
 * @param {Routine[]} routines
 */
function byFunction(routines) {
    /** @type {Map<string, Routine[]>} */
    const functions = new Map();
    for (const routine of routines) {
        const key = JSON.stringify([routine.name, routine.file]);
        functions.set(key, [...(functions.get(key) || []), routine]);
    }
    /** @type {(parts: Routine[]) => number} */
    const cost = (parts) => hottest(parts.map(({ cum }) => cum));
    return [...functions.values()].sort((a, b) => cost(b) - cost(a));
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
    const functions = byFunction(listing.routines);
    if (functions.length > MOST_FUNCTIONS) {
        job.notes.add(`These are the ${MOST_FUNCTIONS} costliest of ${functions.length} functions.`);
    }
    const cards = functions.slice(0, MOST_FUNCTIONS).map((parts) => functionCard(parts, listing));
    const element = box("div.cards", ...cards);
    const marked = element.querySelector(".marked");
    onResize(element, () => marked && revealIn(element, marked));
    return element;
}

/** @type {import("../main.js").View} */
export const sourceView = {
    name: "source",
    title: "Source",
    follows: ["line"],
    render: (job) => besideFunctions(job, renderFunction, { key: () => get("line") }),
};
