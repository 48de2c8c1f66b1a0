// Annotated lines, in the markup and the style of `profdb weblist`.
import { box, html } from "../dom.js";

/**
 * A cost over a bar.
 * @param {string} text
 * @param {number} share Of the hottest line.
 */
export function heatCell(text, share) {
    const cell = box(`span.value.${share > 0 ? "cost" : share < 0 ? "gain" : ""}`, share ? text : "");
    cell.style.setProperty("--share", String(Math.min(Math.abs(share) || 0, 1)));
    return cell;
}

/**
 * The largest size among values.
 * @param {number[]} values
 */
export function hottest(values) {
    return values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
}

/**
 * @param {string[]} titles Of the line numbers, and of the two values.
 * @param {Element[]} rows
 */
export function lines([number, ...values], rows) {
    const element = box(
        "div.lines",
        box("div.row.titles", box("span.number", number), ...values.map((title) => box("span.value", title))),
    );
    rows.forEach((row) => element.append(row));
    return element;
}

/**
 * Two texts lined up, with the cost of each line on both sides.
 * @param {(Line & {base_value: number, value: number})[]} rows
 * @param {(value: number) => string} toText
 * @param {number} marked A line of the new text.
 */
export function pairedLines(rows, toText, marked) {
    const most = hottest(rows.flatMap((row) => [row.base_value, row.value]));
    const signs = { same: "", added: "+", removed: "−" };
    return lines(
        ["line", "base", "new"],
        rows.map(({ line, base_line, change = "same", text, base_value, value }) =>
            html(
                `div.row.${change}.${line && line === marked ? "marked" : ""}`,
                { "data-line": line },
                box("span.number", String(line || base_line)),
                heatCell(toText(base_value), base_value / most),
                heatCell(toText(value), value / most),
                box("span.sign", signs[change]),
                box("span.code", text),
            ),
        ),
    );
}

/**
 * A function's lines under its name.
 * @param {{name: string, file: string, error?: string}} routine
 * @param {import("../dom.js").Child} summary
 * @param {Element} content
 */
export function routineCard({ name, file, error }, summary, content) {
    return box(
        "section.card",
        box("header", box("h2", name), box("span.faint", file), box("span.sums", summary)),
        error && box("p.warning", error),
        content,
    );
}
