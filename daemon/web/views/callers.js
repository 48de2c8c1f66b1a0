// One function between all of its callers and all of its callees.
import { box } from "../dom.js";
import { embedFlame } from "../parts/flame.js";
import { besideFunctions } from "../parts/functions.js";
import { message } from "../parts/slot.js";
import { against } from "../selection.js";
import { go } from "../state.js";

/**
 * @param {import("../parts/slot.js").Job} job
 * @param {string} name
 */
async function renderFunction(job, name) {
    if (!name) {
        return message("No samples");
    }
    const values = { ...against(), around: name };
    const data = await job.ask("flame", values, { quiet: true });
    /** @type {(view: FlamePosition["view"], title: string) => Element} */
    const half = (view, title) => {
        const { element, viewer } = embedFlame(
            job,
            values,
            { ...data, view },
            {
                growsUp: view === "inverted",
                move: (position) =>
                    position.skip < 0 && position.path.length > 1
                        ? go({ fn: position.path[position.path.length - 1] })
                        : viewer.show(position),
            },
        );
        return box(`div.half.${view}`, box("h3", title), element);
    };
    return box(
        "div.fill.callers",
        box("div.toolbar", box("h2", name), box("span.summary", data.summary)),
        half("inverted", "Callers"),
        half("top_down", "Callees"),
    );
}

/** @type {import("../main.js").View} */
export const callersView = { name: "callers", title: "Callers", render: (job) => besideFunctions(job, renderFunction) };
