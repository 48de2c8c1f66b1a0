// All that is above a view: the tabs, the choice of profiles and metric, the filters and the downloads.
import { send } from "../api.js";
import { box, html, input, onResize, revealIn } from "../dom.js";
import { BASE, FILTERS, NEW, against, isComparing, profileSources, selection, viewHref } from "../selection.js";
import { get, go, pick } from "../state.js";
import { chooser, likeliestSides, loadMetrics, metricName } from "./chooser.js";
import { closeMenus, dropdown, menu, plain, segments } from "./controls.js";
import { showKeys } from "./dialogs.js";
import { askAgain } from "./slot.js";
import { themeButton } from "./theme.js";

/** @typedef {import("./slot.js").Job} Job */

/** Frames have other names, or are gone, under other filters. */
const UNZOOMED = { zoom: [], skip: "" };
const DOWNLOADS = [
    { text: "Profile for pprof", name: "profile.pb.gz", route: "export", format: "pprof", values: selection },
    { text: "Flame graph as SVG", name: "flame.svg", route: "flame", format: "svg", values: against },
    { text: "Call graph as SVG", name: "graph.svg", route: "graph", format: "svg", values: against },
    { text: "Folded stacks", name: "profile.folded", route: "export", format: "folded", values: selection },
    {
        text: "Profile for speedscope",
        name: "speedscope.json",
        route: "export",
        format: "speedscope",
        values: selection,
    },
];

function downloadMenu() {
    const status = html("p.note", { role: "status" });
    return menu(
        "Download",
        ...DOWNLOADS.map(({ text, name, route, format, values }) =>
            html(
                "button.item",
                {
                    click: async () => {
                        status.textContent = "Preparing…";
                        try {
                            const href = URL.createObjectURL(await (await send(route, { ...values(), format })).blob());
                            html("a", { href, download: name }).click();
                            URL.revokeObjectURL(href);
                            status.textContent = "";
                            closeMenus();
                        } catch (error) {
                            status.textContent = /** @type {Error} */ (error).message;
                        }
                    },
                },
                text,
            ),
        ),
        status,
    );
}

/** @param {Job} job */
async function metricDropdown(job) {
    const { metrics, chosen } = await loadMetrics(job, profileSources(NEW));
    /** @type {(metric: Metric) => [string, string]} */
    const toChoice = (metric) => [
        metricName(metric),
        metric.kind !== metric.name && metrics.some(({ kind }) => kind !== metric.kind)
            ? `${metric.name} (${metric.kind})`
            : metric.name,
    ];
    return chosen
        ? dropdown("Metric", metrics.map(toChoice), metricName(chosen), (metric) => go({ metric, column: "" }))
        : box("div");
}

function filterMenu() {
    const fields = Object.entries(FILTERS).map(([name, does]) =>
        input(name, { name, value: get(name), placeholder: does }),
    );
    let granularity = get("granularity");
    const apply = () => {
        closeMenus();
        const filters = Object.fromEntries(fields.map(({ name, value }) => [name, value]));
        go({ ...filters, granularity, fn: granularity === get("granularity") && get("fn"), ...UNZOOMED });
    };
    const nodes = plain(["lines", "files", "methods", "classes", "packages"]);
    return menu(
        "Filters",
        html(
            "form.filters",
            { method: "dialog", submit: apply },
            ...fields.map((field) => box("label", field.name, field)),
            box(
                "label",
                "nodes",
                dropdown("nodes", [["", "functions"], ...nodes], granularity, (value) => (granularity = value)),
            ),
            box("button.primary", "Apply"),
        ),
    );
}

/** Each filter that is on, with a way to take it off. */
function filterChips() {
    /** @type {(name: string) => void} */
    const remove = (name) => go({ [name]: "", fn: name !== "granularity" && get("fn"), ...UNZOOMED });
    return box(
        "div.chips",
        ...[...Object.keys(FILTERS), "granularity"]
            .filter(get)
            .map((name) =>
                html(
                    "button.chip",
                    { title: "Remove this filter", click: () => remove(name) },
                    box("b", name),
                    box("span", get(name)),
                    "×",
                ),
            ),
    );
}

/** @param {Job} job */
function compareButton(job) {
    const stop = () => go({ "base": "", "base-from": "", "base-to": "", "absolute": "", "column": "" });
    const start = async () => {
        const { hash } = location;
        const sides = await job.extend(button, likeliestSides(job));
        if (sides && location.hash === hash) {
            go({ ...sides, column: "" });
        }
    };
    const button = html("button", { click: () => (isComparing() ? stop() : start()) }, "Compare");
    job.watch(() => button.setAttribute("aria-pressed", String(isComparing())));
    return button;
}

/**
 * @param {Job} job
 * @param {{name: string, title: string}[]} views
 * @param {() => string} current
 */
function tabs(job, views, current) {
    const links = views.map(({ title }) => box("a", title));
    const nav = html("nav.tabs", { "aria-label": "Views" }, ...links);
    const update = () =>
        views.forEach(({ name }, index) => {
            links[index].setAttribute("href", viewHref(name));
            links[index].setAttribute("aria-current", name === current() ? "page" : "false");
            if (name === current()) {
                revealIn(nav, links[index]);
            }
        });
    job.watch(update);
    onResize(nav, update);
    return nav;
}

/**
 * @param {Job} job
 * @param {{name: string, title: string}[]} views
 * @param {() => string} current The name of the view that is shown.
 */
export function header(job, views, current) {
    const filtersKey = () => JSON.stringify(pick([...Object.keys(FILTERS), "granularity"]));
    const scaling = async () =>
        segments(
            [
                ["", "Shares"],
                ["true", "Absolute"],
            ],
            get("absolute"),
            (absolute) => go({ absolute }),
        );
    const nav = tabs(job, views, current);
    const choices = box(
        "div.choices",
        chooser(
            job,
            NEW,
            job.slot("div.inline", () => JSON.stringify([profileSources(NEW), get("metric")]), metricDropdown),
            box(
                "div.facets.for-profiles",
                job.slot("div.inline.filter-menu", filtersKey, async () => filterMenu()),
                compareButton(job),
                downloadMenu(),
            ),
        ),
        chooser(
            job,
            BASE,
            job.slot("div.inline", () => get("absolute"), scaling),
        ),
        job.slot("div", filtersKey, async () => filterChips()),
    );
    job.watch(() => {
        choices.hidden = nav.hidden = current() === "home";
        choices.dataset.view = current();
    });
    return box(
        "header",
        box(
            "div.masthead",
            html("a.brand", { href: "#" }, html("img", { src: "web/icon.svg", alt: "" }), "profdb"),
            nav,
            box(
                "div.tools",
                html("button", { "aria-label": "Refresh", "title": "Refresh", "click": askAgain }, "↻"),
                themeButton(),
                html("button", { "aria-label": "Keys", "title": "Keys", "click": showKeys }, "?"),
            ),
        ),
        choices,
    );
}
