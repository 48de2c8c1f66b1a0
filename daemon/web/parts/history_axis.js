// What the views of a history share: whether its points are steps of time or the values of a label, and per what.
import { releaseLabel, selection } from "../selection.js";
import { get, pick } from "../state.js";
import { choice, plain } from "./controls.js";
import { findingCard, sidesOfChange } from "./finding.js";

/** @typedef {import("./slot.js").Job} Job */

/** No label can have this name. */
const TIME = "@time";

export function perChoice() {
    return choice("Per", "per", [["", "automatic"], ...plain(["total", "second", "profile", "work", "absolute"])]);
}

/**
 * @param {Job} job
 * @param {{byRelease: boolean}} options What the points are unless the user chooses.
 */
export async function loadAxis(job, { byRelease }) {
    const { labels } = await job.ask("labels", pick(["source", "from", "to"]), { quiet: true });
    const release = releaseLabel(labels);
    const chosen = get("by") || (byRelease && release) || TIME;
    const by = chosen === TIME ? "" : chosen;
    const names = labels.filter(({ values }) => values.length > 1).map(({ name }) => name);
    return {
        labels,
        release,
        by,
        values: { ...selection(), by, per: get("per") },
        control: choice("By", "by", [[TIME, "time"], ...plain(names)], chosen),
    };
}

/**
 * The change points of a history, each with its card.
 * @param {Job} job
 * @param {{by: string, values: import("../state.js").Values}} axis
 */
export async function loadChanges(job, { by, values }, { quiet = false } = {}) {
    const [answer, order] = await Promise.all([
        job.ask("regress", values, { quiet }),
        by ? job.ask("history", { ...values, function: "." }, { quiet: true }) : { points: [] },
    ]);
    /** @type {(finding: Finding) => Element} */
    const card = (finding) =>
        findingCard(finding, answer, {
            "base-from": by ? "" : get("from"),
            ...sidesOfChange(get("source"), finding.at || "", by, order.points),
        });
    return { answer, card };
}
