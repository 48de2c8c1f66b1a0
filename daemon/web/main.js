// Puts the page together: the header, the view that the state names, and the keys.
import { isCommand } from "./dom.js";
import { loadMetrics, metricName } from "./parts/chooser.js";
import { closeMenus } from "./parts/controls.js";
import { showKeys } from "./parts/dialogs.js";
import { functionBar } from "./parts/functions.js";
import { header } from "./parts/header.js";
import { Job, askAgain } from "./parts/slot.js";
import { applyTheme } from "./parts/theme.js";
import { NEW, profileSources, viewHref } from "./selection.js";
import { adjust, get, keyWithout, visit } from "./state.js";
import { callersView } from "./views/callers.js";
import { compilerView } from "./views/compiler.js";
import { flameView } from "./views/flame.js";
import { graphView } from "./views/graph.js";
import { historyView } from "./views/history.js";
import { homeView } from "./views/home.js";
import { labelsView } from "./views/labels.js";
import { profilesView } from "./views/profiles.js";
import { regressionsView } from "./views/regressions.js";
import { scopesView } from "./views/scopes.js";
import { sourceView } from "./views/source.js";
import { topView } from "./views/top.js";

/**
 * @typedef {object} View
 * @property {string} name
 * @property {string} title
 * @property {(job: Job) => Promise<Node>} render
 * @property {string[]} [follows] Names of the state that it watches by itself. A change of any other renders it anew.
 */

const VIEWS = [
    flameView,
    topView,
    callersView,
    graphView,
    sourceView,
    scopesView,
    labelsView,
    historyView,
    regressionsView,
    profilesView,
    compilerView,
];

/** @type {{start?: string, read_only?: boolean}} What `profdb web` was given. A daemon has no settings. */
let settings = {};

function currentView() {
    const view = VIEWS.find(({ name }) => name === get("view")) || flameView;
    return get("source") || view === compilerView ? view : homeView(!settings.read_only);
}

/** @param {Job} job */
async function renderView(job) {
    const view = currentView();
    document.title = [view.title, get("source"), "profdb"].filter(Boolean).join(" · ");
    const { chosen, mustBeNamed } = await loadMetrics(job, profileSources(NEW));
    if (chosen && mustBeNamed) {
        adjust({ metric: metricName(chosen) });
    }
    job.signal.throwIfAborted();
    return view.render(job);
}

function build() {
    const job = new Job(new AbortController().signal);
    job.watch(() => location.hash || !settings.start || visit(`#${settings.start}`, { replace: true }));
    const main = job.slot(
        "main.fill",
        () => keyWithout(["fn", "search", ...(currentView().follows || [])]),
        renderView,
    );
    document.body.replaceChildren(
        header(job, VIEWS, () => currentView().name),
        main,
        functionBar(job),
    );
}

/** @param {string} selector */
function focusOn(selector) {
    const element = document.querySelector(selector);
    if (element instanceof HTMLElement || element instanceof SVGElement) {
        element.focus();
    }
}

/** @param {number} index */
function openView(index) {
    if (VIEWS.includes(currentView())) {
        visit(viewHref(VIEWS[(index + VIEWS.length) % VIEWS.length].name));
    }
}

/** @type {Record<string, () => void>} */
const KEYS = {
    "/": () => focusOn("main input[type=search]"),
    "s": () => focusOn(".source-field input"),
    "f": () => {
        document.querySelectorAll(".filter-menu details").forEach((menu) => menu.setAttribute("open", ""));
        focusOn(".filters input");
    },
    "r": askAgain,
    "?": showKeys,
    "[": () => openView(VIEWS.indexOf(currentView()) - 1),
    "]": () => openView(VIEWS.indexOf(currentView()) + 1),
    ...Object.fromEntries([..."1234567890"].map((digit, index) => [digit, () => openView(index)])),
};

/** @param {KeyboardEvent} event */
function press(event) {
    if (event.key === "Escape" && closeMenus()) {
        event.preventDefault();
    } else if (event.key.startsWith("Arrow") && isCommand(event) && !document.querySelector("main :focus")) {
        focusOn("main .grid, main .drawing > svg");
    } else if (event.key.toLowerCase() in KEYS && isCommand(event)) {
        event.preventDefault();
        KEYS[event.key.toLowerCase()]();
    }
}

async function start() {
    applyTheme();
    settings = await (await fetch("web/settings.json")).json();
    document.addEventListener("keydown", press);
    document.addEventListener("pointerdown", (event) => closeMenus(event.target));
    build();
    document.body.removeAttribute("aria-busy");
}

start();
