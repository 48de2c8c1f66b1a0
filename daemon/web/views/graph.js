// The call graph, as Graphviz draws it.
/* global flameMatcher */
import { box } from "../dom.js";
import { countText, valueText } from "../format.js";
import { choice, plain, searchField, toggle, toolbar } from "../parts/controls.js";
import { Drawing } from "../parts/drawing.js";
import { hottest } from "../parts/listing.js";
import { against, isComparing } from "../selection.js";
import { adjust, get } from "../state.js";

/**
 * pprof's colours will not do for a comparison: they are red against green, and grey for all but a huge change.
 * @param {Drawing} drawing
 * @param {Answers["graph"]["nodes"]} nodes
 */
function colorByChange(drawing, nodes) {
    const largest = hottest(nodes.map(({ cum }) => cum)) || 1;
    const changes = new Map(nodes.map(({ id, cum }) => [`N${id}`, cum / largest]));
    drawing.element.classList.add("compared");
    for (const node of drawing.nodes) {
        const change = changes.get(node.dataset.name || "") || 0;
        node.classList.toggle("fall", change < 0);
        node.style.setProperty("--share", String(Math.abs(change)));
    }
}

/** @param {import("../parts/slot.js").Job} job */
async function render(job) {
    const nodecount = get("nodes") || "40";
    const values = { ...against(), nodecount, "call-tree": get("call-tree"), "taghide": ".", "unit": "auto" };
    const [{ nodes, total, unit }, text] = await Promise.all([
        job.ask("graph", values),
        job.text("graph", { ...values, format: "svg" }),
    ]);
    const names = new Map(nodes.map(({ id, name }) => [`N${id}`, name]));
    /** @type {(node: SVGElement) => string} */
    const nameOf = (node) => names.get(node.dataset.name || "") || "";
    const drawing = new Drawing(text, (node) => adjust({ fn: nameOf(node) }));
    if (isComparing()) {
        colorByChange(drawing, nodes);
    }
    // The header says what the legend would.
    [...drawing.layer.querySelectorAll(".cluster"), ...drawing.nodes.filter((node) => !nameOf(node))].forEach((part) =>
        part.remove(),
    );
    job.watch(() => {
        const matches = flameMatcher(get("search"));
        drawing.nodes.forEach((node) => node.classList.toggle("dimmed", !matches(nameOf(node))));
        drawing.mark((node) => nameOf(node) === get("fn"));
    });
    return box(
        "div.fill",
        toolbar(
            box(
                "span.summary",
                isComparing() && "Changes against ",
                box("b", valueText(total, unit)),
                ` · ${countText(nodes.length, "node")}`,
            ),
            choice("Nodes", "nodes", plain(["20", "40", "80", "160"]), nodecount),
            toggle("Call tree", "call-tree"),
            searchField(job, "Search functions"),
        ),
        drawing.element,
    );
}

/** @type {import("../main.js").View} */
export const graphView = { name: "graph", title: "Call graph", render };
