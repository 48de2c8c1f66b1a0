// The flame graph, with its zoom and its search in the state.
import { embedFlame } from "../parts/flame.js";
import { against } from "../selection.js";
import { adjust, get, getAll, go } from "../state.js";

/** @returns {FlamePosition} */
function position() {
    return { view: get("inverted") ? "inverted" : "top_down", path: getAll("zoom"), skip: Number(get("skip") || -1) };
}

/** @param {import("../parts/slot.js").Job} job */
async function render(job) {
    const values = against();
    const data = await job.ask("flame", values);
    job.notes.delete(data.top_down.note);
    const { element, viewer } = embedFlame(job, values, data, {
        move: ({ view, path, skip }) =>
            go({
                inverted: view === "inverted",
                zoom: path,
                skip: skip >= 0 && skip,
                fn: path[path.length - 1],
                search: viewer.search.value,
            }),
    });
    viewer.search.addEventListener("input", () => adjust({ search: viewer.search.value }));
    document.addEventListener(
        "keydown",
        (event) => {
            const control = event.target instanceof Element && event.target.closest("input, select, dialog");
            if (!event.defaultPrevented && (!control || control === viewer.search)) {
                viewer.press(event);
            }
        },
        { signal: job.signal },
    );

    let shown = "";
    job.watch(() => {
        if (viewer.search.value !== get("search")) {
            viewer.find(get("search"));
        }
        if (shown !== JSON.stringify(position())) {
            shown = JSON.stringify(position());
            viewer.show(position());
        }
    });
    return element;
}

/** @type {import("../main.js").View} */
export const flameView = { name: "flame", title: "Flame graph", render, follows: ["inverted", "zoom", "skip"] };
