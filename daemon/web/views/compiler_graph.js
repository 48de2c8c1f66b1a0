// One compiler graph: drawn, as its difference from another phase, or by source line; and one node's properties.
import { box, html } from "../dom.js";
import { countText } from "../format.js";
import { choice, segments, toggle, toolbar } from "../parts/controls.js";
import { Drawing } from "../parts/drawing.js";
import { routineCard } from "../parts/listing.js";
import { message } from "../parts/slot.js";
import { adjust, get, go, href } from "../state.js";

/** @typedef {import("../parts/slot.js").Job} Job */

/** Graphviz takes too long beyond this, so a larger graph is drawn around the selected node. */
const MOST_NODES_DRAWN = 400;
const NEIGHBOURHOOD = 3;
/** A slash inside a signature's parentheses separates nothing. */
const NAME_PART = /(?:\([^()]*\)|[^/])+/g;

/**
 * The groups that hold a graph, from its dump on.
 * @param {IrGraph} graph
 */
export function groupOf({ id, dump, labels, name }) {
    const origin = labels ? `${labels.service_name} @${dump}` : String(id).replace(/:\d+$/, "");
    return [origin, ...(name.match(NAME_PART) || []).slice(0, -1)];
}

/**
 * The phase, without Java's packages.
 * @param {{name: string}} graph
 */
export function shortName({ name }) {
    return ((name.match(NAME_PART) || []).pop() || name).replace(/^After (?:sub)?phase |\b(?:[a-z]\w*\.){2,}/g, "");
}

/**
 * Its label starts with its id. The state names a node that only the base has as "old" and its id.
 * @param {SVGElement} node
 */
function nodeKey(node) {
    const [id] = /\d+/.exec([...node.querySelectorAll("text")].map((text) => text.textContent).join(" ")) || [""];
    return (node.dataset.name || "").startsWith("old") ? `old${id}` : id;
}

/** @param {IrNode} node */
function nodeLink({ id, label }, key = String(id)) {
    return html("a.kind", { href: href({ node: key }) }, `${id} ${label}`);
}

/**
 * @param {string} title
 * @param {[string, import("../dom.js").Child][]} facts
 */
function factList(title, facts) {
    return (
        facts.length > 0 &&
        box(
            "section",
            box("h3", title),
            box("dl.facts", ...facts.flatMap(([name, value]) => [box("dt", name), box("dd", value)])),
        )
    );
}

/**
 * @param {Job} job
 * @param {IrGraph} graph
 * @param {Answers["ir/diff"] | null} difference
 */
async function renderNode(job, graph, difference) {
    const isOld = get("node").startsWith("old") && difference;
    const id = Number(get("node").replace("old", ""));
    const { nodes, edges } = await job.ask("ir/show", { graph: isOld ? isOld.base.id : graph.id, node: id });
    const byId = new Map(nodes.map((node) => [node.id, node]));
    const node = byId.get(id);
    if (!node) {
        return message("No such node");
    }
    /** @type {(near: "from" | "to", far: "from" | "to") => [string, Element | undefined][]} */
    const neighbours = (near, far) =>
        edges
            .filter((edge) => edge[near] === id)
            .map((edge) => {
                const other = byId.get(edge[far]);
                return [edge.name, other && nodeLink(other, `${isOld ? "old" : ""}${other.id}`)];
            });
    const changed = !isOld && difference && difference.nodes.changed.find((each) => each.id === id);
    return box(
        "div.details",
        box("h2", `${id} ${node.label}`),
        box("p.faint", node.class),
        changed &&
            factList(
                "Changes",
                changed.changes.map((each) => [each.key, `${each.base_value} → ${each.value}`]),
            ),
        factList("Edges in", neighbours("to", "from")),
        factList("Edges out", neighbours("from", "to")),
        factList(
            "Properties",
            Object.entries(node.properties).map(([name, value]) => [
                name,
                typeof value === "string" ? value : JSON.stringify(value),
            ]),
        ),
    );
}

/**
 * What stands beside the graph while no node is selected.
 * @param {Job} job
 * @param {IrGraph} graph
 * @param {Answers["ir/diff"] | null} difference
 */
async function renderSummary(job, graph, difference) {
    if (!difference) {
        const { classes } = await job.ask("ir/show", { graph: graph.id, summary: true });
        return box(
            "div.details",
            box("h2", countText(graph.nodes, "node")),
            box("p.faint", "Click one for its properties."),
            factList(
                "By class",
                classes.map((each) => [each.class.replace(/.*\./, ""), String(each.nodes)]),
            ),
        );
    }
    const { nodes, edges } = difference;
    return box(
        "div.details",
        box("h2", "Difference"),
        box("p.faint", `${countText(edges.added.length, "edge")} added, ${edges.removed.length} removed`),
        ...Object.entries(nodes).map(([what, list]) =>
            box(
                "section",
                box("h3", `${countText(list.length, "node")} ${what}`),
                box(
                    "div.wrapped",
                    ...list.map((node) => nodeLink(node, `${what === "removed" ? "old" : ""}${node.id}`)),
                ),
            ),
        ),
    );
}

/**
 * @param {Job} job
 * @param {string} route
 * @param {import("../state.js").Values} values
 */
async function renderDrawing(job, route, values) {
    const hidden = { "hide-states": !get("states"), "hide-constants": !get("constants") };
    const text = await job.text(route, { ...values, ...hidden, format: "svg" });
    const drawing = new Drawing(text, (node) => adjust({ node: nodeKey(node) }));
    job.watch(() => drawing.mark((node) => nodeKey(node) === get("node")));
    return drawing.nodes.length > 0 ? drawing.element : message("Nothing to draw");
}

/**
 * @param {Job} job
 * @param {IrGraph} graph
 */
async function renderNeighbourhood(job, graph) {
    const node = get("node") || (await job.ask("ir/show", { graph: graph.id })).nodes[0].id;
    job.notes.add(`A graph of ${countText(graph.nodes, "node")} is drawn only around the selected one.`);
    return renderDrawing(job, "ir/show", { graph: graph.id, node, depth: NEIGHBOURHOOD });
}

/**
 * @param {Job} job
 * @param {IrGraph} graph
 */
async function renderSource(job, graph) {
    const { routines } = await job.ask("ir/source", { graph: graph.id });
    return routines.length === 0
        ? message("No node has a source position")
        : box(
            "div.cards",
            ...routines.map((routine) =>
                routineCard(
                    routine,
                    "",
                    box(
                        "div.node-lines",
                        ...routine.lines.flatMap(({ line, text, nodes }) => [
                            box("span.number", String(line)),
                            box("div", box("pre", text), box("div.wrapped", ...nodes.map((node) => nodeLink(node)))),
                        ]),
                    ),
                ),
            ),
        );
}

/**
 * @param {Job} job
 * @param {IrGraph} graph
 * @param {IrGraph[]} graphs
 */
export async function renderGraph(job, graph, graphs) {
    const phases = graphs.filter((other) => String(groupOf(other)) === String(groupOf(graph)));
    const others = phases.filter((other) => other !== graph);
    const mode = get("mode") === "diff" && others.length === 0 ? "" : get("mode");
    const base = get("against") || String((phases[phases.indexOf(graph) - 1] || others[0] || graph).id);
    const sides = { base, graph: graph.id };
    const difference = mode === "diff" ? await job.ask("ir/diff", sides) : null;
    const isLarge = !mode && graph.nodes > MOST_NODES_DRAWN;
    /** @type {(inner: Job) => Promise<Node>} */
    const content = (inner) =>
        mode === "source"
            ? renderSource(inner, graph)
            : isLarge
                ? renderNeighbourhood(inner, graph)
                : renderDrawing(inner, difference ? "ir/diff" : "ir/show", difference ? sides : { graph: graph.id });
    /** @type {import("../parts/controls.js").Choices} */
    const modes = [
        ["", "Graph"],
        ["diff", "Difference"],
        ["source", "Source"],
    ];
    return box(
        "div.fill",
        toolbar(
            segments(
                modes.filter(([name]) => name !== "diff" || others.length > 0),
                mode,
                (name) => go({ mode: name, node: "" }),
            ),
            difference &&
                choice(
                    "From",
                    "against",
                    others.map((other) => [String(other.id), shortName(other)]),
                    base,
                ),
            box("span.summary"),
            mode !== "source" && toggle("States", "states"),
            mode !== "source" && toggle("Constants", "constants"),
        ),
        box(
            "div.split.with-details",
            job.slot("div.fill", () => (isLarge ? get("node") : ""), content),
            job.slot(
                "aside",
                () => get("node"),
                (inner) => (get("node") ? renderNode : renderSummary)(inner, graph, difference),
            ),
        ),
    );
}
