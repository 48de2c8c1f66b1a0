// The viewer of `profdb flame`, with the frames that an answer leaves out loaded on zoom.
/* global FlameViewer */
import { box } from "../dom.js";

/**
 * @param {import("./slot.js").Job} job
 * @param {import("../state.js").Values} values Those that gave the data.
 * @param {FlameData} data
 * @param {FlameHost} host
 */
export function embedFlame(job, values, data, host) {
    const element = box("div.fill.flame-host");
    /** @type {FlameHost["load"]} */
    const load = ({ view, path, skip }) =>
        job.extend(
            viewer.note,
            job.ask("flame", { ...values, inverted: view === "inverted", zoom: path, skip: skip > 0 && skip }),
        );
    /** @type {FlameViewer} */
    const viewer = new FlameViewer(element, data, { ...host, load });
    return { element, viewer };
}
