// Chooses the profiles of one side: by source, by the values of labels, and by time.
import { ApiError } from "../api.js";
import { box, html, input } from "../dom.js";
import { BASE, NEW, isComparing, profileSources, releaseLabel, viewHref } from "../selection.js";
import { joinSources, labelValue, splitSources, widened, withLabel } from "../selector.js";
import { get, getAll, go, pick, visit } from "../state.js";
import { SourceField } from "./completion.js";
import { closeMenus, dropdown, menu, plain } from "./controls.js";
import { timeline } from "./timeline.js";

/** @typedef {import("./slot.js").Job} Job */
/** @typedef {import("../selection.js").Side} Side */

const RANGES = new Map([
    ["", "All time"],
    ["now-15m", "Last 15 minutes"],
    ["now-1h", "Last hour"],
    ["now-24h", "Last 24 hours"],
    ["now-7d", "Last 7 days"],
    ["now-30d", "Last 30 days"],
]);
const MOST_FACETS = 3;
const MOST_FACET_VALUES = 1000;

/**
 * For `catch`: a choice that cannot be offered is left out, and the view says what is wrong.
 * @param {unknown} error
 */
function nullIfRefused(error) {
    return error instanceof ApiError ? null : Promise.reject(error);
}

/**
 * What `--metric` takes.
 * @param {Metric} metric
 */
export function metricName({ kind, name }) {
    return kind ? `${kind}:${name}` : name;
}

/**
 * The metrics of some sources, and the one that the state means.
 * @param {Job} job
 * @param {string[]} source
 */
export async function loadMetrics(job, source) {
    const answer = source.length > 0 && (await job.ask("metrics", { source }, { quiet: true }).catch(nullIfRefused));
    const metrics = answer ? answer.metrics : [];
    const defaults = metrics.filter((metric) => metric.default).sort((a, b) => b.profiles - a.profiles);
    const named = metrics.filter((metric) => [metric.name, metricName(metric)].includes(get("metric")));
    const usual = defaults.find(({ kind }) => kind.includes("cpu")) || defaults[0];
    // The state's metric may be that of another source, and the daemon does not choose among all kinds.
    const mustBeNamed = named.length !== 1 && (defaults.length > 1 || get("metric") !== "");
    return { metrics, chosen: /** @type {Metric | undefined} */ (named[0] || usual), mustBeNamed };
}

/**
 * The labels of a source's whole service.
 * @param {Job} job
 * @param {string} source
 */
async function serviceLabels(job, source) {
    const answer =
        source && (await job.ask("labels", { source: widened(source) }, { quiet: true }).catch(nullIfRefused));
    return answer ? answer.labels : [];
}

/**
 * @param {Job} job
 * @param {Side} side
 */
async function facets(job, side) {
    const source = get(side.source);
    const labels = profileSources(side).length === 1 ? await serviceLabels(job, source) : [];
    const release = releaseLabel(labels);
    const shown = labels
        .filter(({ values }) => values.length > 1 && values.length <= MOST_FACET_VALUES)
        .sort((a, b) => Number(b.name === release) - Number(a.name === release))
        .slice(0, MOST_FACETS);
    return box(
        "div.facets",
        ...shown.map(({ name, values }) =>
            dropdown(
                `${name} of the ${side.source}`,
                [["", `Any ${name}`], ...plain(values)],
                labelValue(source, name),
                (value) => go({ [side.source]: withLabel(source, name, value || null) }),
            ),
        ),
    );
}

/** @param {Side} side */
function rangeMenu(side) {
    const [from, to] = [get(side.from), get(side.to)];
    /** @type {(start: string, end: string) => void} */
    const choose = (start, end) => {
        closeMenus();
        go({ [side.from]: start, [side.to]: end });
    };
    const fields = [
        input("From", { value: from, placeholder: "2026-11-02 10:00" }),
        input("To", { value: to, placeholder: "now" }),
    ];
    const form = html(
        "form",
        { method: "dialog", submit: () => choose(fields[0].value.trim(), fields[1].value.trim()) },
        box("label", "From (UTC)", fields[0]),
        box("label", "To (UTC)", fields[1]),
        box("button", "Apply"),
    );
    const end = from.length > 10 && to.startsWith(from.slice(0, 11)) ? to.slice(11) : to;
    return menu(
        (!to && RANGES.get(from)) || `${from || "Start"} – ${end || "now"}`,
        ...[...RANGES].map(([start, text]) => html("button.item", { click: () => choose(start, "") }, text)),
        form,
    );
}

/**
 * @param {Job} job
 * @param {Side} side
 */
async function sideTimeline(job, side) {
    const { chosen } = await loadMetrics(job, profileSources(side));
    const spansTime = chosen && chosen.first !== chosen.last && getAll(side.source).length === 1;
    return (spansTime && (await timeline(job, side, chosen).catch(nullIfRefused))) || box("div");
}

/**
 * A view's own state and the selected function mean nothing in another service.
 * @param {Side} side
 * @param {string[]} sources
 */
function chooseSources(side, sources) {
    if (side === NEW && widened(sources[0] || "") !== widened(get("source"))) {
        visit(viewHref(get("view"), { source: sources, fn: "", search: "" }));
    } else if (joinSources(sources) !== joinSources(getAll(side.source))) {
        go({ [side.source]: sources, zoom: [], skip: "" });
    }
}

/**
 * @param {Job} job
 * @param {Side} side
 * @param {Element[]} extras More controls for its row.
 */
export function chooser(job, side, ...extras) {
    /** @type {(...names: string[]) => () => string} */
    const keyOf =
        (...names) =>
            () =>
                JSON.stringify([profileSources(side), pick(names)]);
    const field = new SourceField(side === NEW ? "Source" : "Base", (text) => chooseSources(side, splitSources(text)));
    const tag = box("span.tag", side === NEW ? "New" : "Base");
    const element = box(
        `div.chooser.${side.source}`,
        box(
            "div.toolbar",
            tag,
            field.element,
            job.slot("div.inline", keyOf(), (inner) => facets(inner, side)),
            job.slot("div.inline", keyOf(side.from, side.to), async () => rangeMenu(side)),
            ...extras,
        ),
        job.slot("div", keyOf(side.from, side.to, "metric"), (inner) => sideTimeline(inner, side)),
    );
    job.watch(() => {
        field.follow(joinSources(getAll(side.source)));
        tag.hidden = !isComparing();
        element.hidden = side === BASE && !isComparing();
    });
    return element;
}

/**
 * The state that starts a comparison: with the release before, if there is one.
 * @param {Job} job
 * @returns {Promise<import("../state.js").Values>}
 */
export async function likeliestSides(job) {
    const [source, ...others] = getAll("source");
    if (others.length > 0) {
        return { base: source, source: others };
    }
    const by = releaseLabel(await serviceLabels(job, source));
    const values = { function: ".", source: withLabel(source, by, null), metric: get("metric"), by };
    const history = by && (await job.ask("history", values, { quiet: true }).catch(nullIfRefused));
    const releases = history ? history.points.map(({ label }) => label) : [];
    const named = releases.indexOf(labelValue(source, by));
    const newer = Math.max(named < 0 ? releases.length - 1 : named, 1);
    if (releases.length < 2 || get("from") || get("to")) {
        return { "base": source, "base-to": get("from") };
    }
    return { source: withLabel(source, by, releases[newer]), base: withLabel(source, by, releases[newer - 1]) };
}
