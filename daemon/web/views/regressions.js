// What `regress` finds: between the two sides of a comparison, or else in the selection's history.
import { box } from "../dom.js";
import { countText } from "../format.js";
import { toolbar } from "../parts/controls.js";
import { findingCard } from "../parts/finding.js";
import { loadAxis, loadChanges, perChoice } from "../parts/history_axis.js";
import { message } from "../parts/slot.js";
import { bothSides, isComparing } from "../selection.js";
import { get } from "../state.js";

/**
 * @param {Answers["regress"]} answer
 * @param {(finding: Finding) => Element} card
 * @param {Element[]} controls
 */
function report({ findings, conclusive, reason, tested }, card, ...controls) {
    const slower = findings.filter(({ verdict }) => verdict === "slower").length;
    const nothing = conclusive
        ? message("Nothing has changed significantly", "A small change needs many samples to show.")
        : message("No verdict", reason);
    return box(
        "div.fill",
        toolbar(
            box(
                "span.summary",
                box("b", countText(slower, "regression")),
                ` · ${countText(tested, "function")} tested`,
            ),
            ...controls,
            perChoice(),
        ),
        findings.length > 0 ? box("div.cards", ...findings.map(card)) : nothing,
    );
}

/** @param {import("../parts/slot.js").Job} job */
async function render(job) {
    if (isComparing()) {
        const answer = await job.ask("regress", { ...bothSides(), per: get("per") });
        return report(answer, (finding) => findingCard(finding, answer, {}));
    }
    const axis = await loadAxis(job, { byRelease: true });
    const { answer, card } = await loadChanges(job, axis);
    return report(answer, card, axis.control);
}

/** @type {import("../main.js").View} */
export const regressionsView = { name: "regressions", title: "Regressions", render };
