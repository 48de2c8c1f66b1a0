// The cost of one function over time or by release, with releases and change points marked.
import { box } from "../dom.js";
import { growthText, timeText } from "../format.js";
import { Chart } from "../parts/chart.js";
import { choice, plain, toolbar } from "../parts/controls.js";
import { besideFunctions } from "../parts/functions.js";
import { loadAxis, loadChanges, perChoice } from "../parts/history_axis.js";
import { message } from "../parts/slot.js";
import { selection, varyingLabels, viewHref } from "../selection.js";
import { withLabel } from "../selector.js";
import { get, visit } from "../state.js";

/** @typedef {import("../parts/slot.js").Job} Job */

/**
 * Searching takes longer than charting, so the change points come afterwards.
 * @param {Job} job
 * @param {Parameters<typeof loadChanges>[1]} axis
 * @param {string} name Empty for the changes of any function.
 * @param {Chart} chart
 */
async function renderChanges(job, axis, name, chart) {
    const { answer, card } = await loadChanges(job, axis, { quiet: true });
    const findings = answer.findings.filter((finding) =>
        name ? [finding.name, ...finding.related].includes(name) : finding.verdict !== "moved",
    );
    chart.addMarks(
        findings.map(({ at, verdict, base_value, value, name: cause }) => ({
            time: Date.parse(at || ""),
            label: at || "",
            kind: verdict,
            text: `${cause === name ? "" : `${cause} `}${verdict} ${growthText(base_value, value)}`,
        })),
    );
    return findings.length > 0
        ? box("div.stack", ...findings.map(card))
        : box(
            "p.faint",
            answer.conclusive ? "No change point was found." : `No verdict on change points: ${answer.reason}.`,
        );
}

/**
 * @param {Job} job
 * @param {string} name
 */
async function renderFunction(job, name) {
    const axis = await loadAxis(job, { byRelease: false });
    const { by, release } = axis;
    const [history, releases] = await Promise.all([
        job.ask("history", { ...axis.values, function: name || ".", split: get("split") }),
        release && !by ? job.ask("history", { ...selection(), function: ".", by: release }, { quiet: true }) : null,
    ]);
    if (history.points.length === 0) {
        return message("No samples");
    }
    const chart = new Chart(history, ({ time, label }) =>
        visit(
            viewHref(
                "flame",
                by
                    ? { source: withLabel(get("source"), by, label) }
                    : { from: timeText(time), to: timeText(Date.parse(time) + (history.step || 0) / 1e6) },
            ),
        ),
    );
    chart.addMarks(
        (releases ? releases.points : []).map(({ time, label }) => ({
            time: Date.parse(time),
            label,
            text: label,
            kind: "release",
        })),
    );
    const splits = varyingLabels(axis.labels);
    return box(
        "div.fill",
        toolbar(
            box("h2.summary", name || "All functions"),
            axis.control,
            choice("Split", "split", [["", "nothing"], ...plain(splits)]),
            perChoice(),
        ),
        box(
            "div.cards",
            box("section.card", chart.element),
            job.slot(
                "div.changes",
                () => "",
                (inner) => renderChanges(inner, axis, name, chart),
            ),
        ),
    );
}

/** @type {import("../main.js").View} */
export const historyView = {
    name: "history",
    title: "History",
    render: (job) => besideFunctions(job, renderFunction, { withTotal: true }),
};
