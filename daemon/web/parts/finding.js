// One finding of `regress`, with a link to its line.
import { box, html } from "../dom.js";
import { baseName, growthText, pointText, scaledText, signed, timeText } from "../format.js";
import { viewHref } from "../selection.js";
import { withLabel } from "../selector.js";
import { pairedLines } from "./listing.js";

/** @typedef {import("../state.js").Values} Values */

const MOST_RELATED = 4;

/**
 * The state that compares what came before a change point with what came after.
 * @param {string} source
 * @param {string} at A time, or a value of the label.
 * @param {string} label Empty for a history in steps.
 * @param {HistoryPoint[]} points
 * @returns {Values}
 */
export function sidesOfChange(source, at, label, points) {
    if (!label) {
        return { source, "base": source, "from": timeText(at), "base-to": timeText(at) };
    }
    const before = points[points.findIndex((point) => point.label === at) - 1];
    return { source: withLabel(source, label, at), base: before && withLabel(source, label, before.label) };
}

/**
 * @param {Finding} finding
 * @param {Scale} scale
 * @param {Values} sides The state that compares the finding's two sides.
 */
export function findingCard(finding, scale, sides) {
    const { name, file, line, verdict, base_value, value, at, related, excerpt } = finding;
    /** @type {(amount: number) => string} */
    const toText = (amount) => scaledText(amount, scale);
    const where = Object.entries(finding.where).map(([label, values]) => `${label} is ${values.join(" or ")}`);
    const more = related.length > MOST_RELATED ? ` and ${related.length - MOST_RELATED} more` : "";
    const [low, high] = [finding.low, finding.high].map((end) => signed(end, toText(end)));
    const facts = [
        ["Since", pointText(at)],
        ["Change", `between ${low} and ${high}; p ${finding.p}`],
        ["Where", where.join("; ")],
        ["Related", related.slice(0, MOST_RELATED).join(", ") + more],
    ].filter(([, text]) => text);
    const toSource = viewHref("source", { ...sides, fn: name, line });
    return box(
        "section.card.finding",
        box(
            "header",
            box(`span.verdict.${verdict}`, verdict),
            box("h2", name),
            html("a.place-link", { href: toSource }, line ? `${baseName(file)}:${line}` : "Source"),
            box("span.sums", `${toText(base_value)} → ${toText(value)} `, box("b", growthText(base_value, value))),
        ),
        box(
            "div.finding-body",
            box("dl.facts", ...facts.flatMap(([title, text]) => [box("dt", title), box("dd", text)])),
            box(
                "div.actions",
                html("a", { href: viewHref("flame", { ...sides, fn: name, search: name }) }, "Flame graph"),
                html("a", { href: viewHref("history", { fn: name }) }, "History"),
            ),
        ),
        excerpt.length > 0 && pairedLines(excerpt, toText, line),
    );
}
