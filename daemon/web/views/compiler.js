// Compiler graphs: the tree of their groups, a search through their nodes, and one graph beside them.
import { box, html, input, onResize, revealIn } from "../dom.js";
import { numberText } from "../format.js";
import { toolbar } from "../parts/controls.js";
import { message, nullIfNotFound } from "../parts/slot.js";
import { get, go, href, keyWithout, pick } from "../state.js";
import { groupOf, renderGraph, shortName } from "./compiler_graph.js";

/** @typedef {import("../parts/slot.js").Job} Job */

const MOST_GRAPHS = 20000;
const MOST_MATCHES = 200;

/**
 * @param {Job} job
 * @param {IrGraph[]} graphs
 * @param {() => IrGraph} selected
 */
function groupTree(job, graphs, selected) {
    const root = box("div.groups");
    /** @type {Map<string, HTMLElement>} */
    const groups = new Map();
    const links = graphs.map((graph) => {
        const names = groupOf(graph);
        const parent = names.reduce((above, name, depth) => {
            const key = JSON.stringify(names.slice(0, depth + 1));
            const group = groups.get(key) || above.appendChild(box("details", html("summary", { title: name }, name)));
            groups.set(key, group);
            return group;
        }, root);
        return parent.appendChild(
            html(
                graph.duplicate ? "button.item.faint" : "button.item",
                { title: graph.name, click: () => go({ graph: graph.id, node: "", against: "" }) },
                box("span", shortName(graph)),
                box("small", numberText(graph.nodes)),
            ),
        );
    });
    job.watch(() => {
        const link = links[graphs.indexOf(selected())];
        root.querySelectorAll("[aria-current]").forEach((other) => other.removeAttribute("aria-current"));
        link.setAttribute("aria-current", "true");
        for (let group = link.parentElement; group && group !== root; group = group.parentElement) {
            group.setAttribute("open", "");
        }
        revealIn(root, link);
    });
    onResize(root, () => revealIn(root, links[graphs.indexOf(selected())]));
    return root;
}

/** @param {Job} job */
async function searchResults(job) {
    const { nodes } = await job.ask("ir/search", {
        ...pick(["source", "from", "to"]),
        re: get("find"),
        limit: MOST_MATCHES,
    });
    if (nodes.length === MOST_MATCHES) {
        job.notes.add(`These are the first ${MOST_MATCHES} nodes.`);
    }
    return nodes.length === 0
        ? message("No node matches")
        : box(
            "div.groups",
            ...nodes.map((node) =>
                html(
                    "a.item.match",
                    { href: href({ graph: node.graph, node: node.id, mode: "", against: "" }), title: node.name },
                    box("span", `${node.id} ${node.label}`),
                    box("small", shortName(node)),
                ),
            ),
        );
}

/** @param {Job} job */
async function render(job) {
    const answer = await job
        .ask("ir/ls", { ...pick(["source", "from", "to"]), limit: MOST_GRAPHS })
        .catch(nullIfNotFound);
    if (!answer || answer.graphs.length === 0) {
        return message(
            "No compiler graphs here",
            "Ingest a dump of Graal, or let the JVM send it to --bgv-listen.",
            get("source") && html("a", { href: href({ view: "compiler" }, {}) }, "Look in all services"),
        );
    }
    const { graphs } = answer;
    const selected = () => graphs.find(({ id }) => String(id) === get("graph")) || graphs[0];
    const search = input("Search nodes", {
        type: "search",
        placeholder: "Search nodes, then Enter",
        change: () => go({ find: search.value }),
        input: () => search.value || go({ find: "" }),
    });
    job.watch(() => (search.value = get("find")));
    return box(
        "div.split",
        box(
            "aside",
            toolbar(search),
            job.slot(
                "div.fill",
                () => get("find"),
                async (inner) => (get("find") ? searchResults(inner) : groupTree(inner, graphs, selected)),
            ),
        ),
        job.slot(
            "div.fill",
            () => keyWithout(["node", "find", "fn"]),
            (inner) => renderGraph(inner, selected(), graphs),
        ),
    );
}

/** @type {import("../main.js").View} */
export const compilerView = {
    name: "compiler",
    title: "Compiler",
    render,
    follows: ["graph", "node", "find", "mode", "against", "states", "constants"],
};
