// The part of the state that all views share, and the parameters that it becomes.
import { get, getAll, href, pick } from "./state.js";

/** @typedef {import("./state.js").Values} Values */

/** Each is an option of the reports, with what it does. */
export const FILTERS = {
    "focus": "Keep stacks with a match",
    "ignore": "Drop stacks with a match",
    "hide": "Remove matching frames",
    "show": "Keep only matching frames",
    "show-from": "Start stacks at a match",
    "prune-from": "End stacks at a match",
    "tagfocus": "Keep samples with KEY=VALUE",
    "tagignore": "Drop samples with KEY=VALUE",
};

/** @typedef {{source: string, from: string, to: string}} Side The names in the state of one side of a comparison. */
export const NEW = { source: "source", from: "from", to: "to" };
export const BASE = { source: "base", from: "base-from", to: "base-to" };

const CHOICE = [...Object.values(NEW), "metric", "granularity", ...Object.keys(FILTERS)];
export const SHARED = [...CHOICE, ...Object.values(BASE), "absolute", "fn", "search"];

/** The profiles, the metric and the filters. */
export function selection() {
    return pick(CHOICE);
}

/**
 * The sources of a side, or none where they stand for compiler graphs.
 * @param {Side} side
 */
export function profileSources(side) {
    return get("view") === "compiler" ? [] : getAll(side.source);
}

export function isComparing() {
    return Boolean(get("base"));
}

/** Left alone, a base would share the other side's range. */
function baseRange() {
    const needsOwn = get("from") || get("to");
    return { "base-from": get("base-from") || (needsOwn && "1970-01-01"), "base-to": get("base-to") };
}

/** The selection as a report takes it, with its base if it has one. */
export function against({ normalize = !get("absolute") } = {}) {
    return isComparing() ? { ...selection(), "diff-base": getAll("base"), ...baseRange(), normalize } : selection();
}

/** The two sides as `diff` and `regress` take them. */
export function bothSides() {
    return { ...selection(), base: getAll("base"), ...baseRange() };
}

/**
 * A link to another view of the same selection.
 * @param {string} view
 * @param {Values} changes
 */
export function viewHref(view, changes = {}) {
    return href({ view, ...changes }, pick(SHARED));
}

/**
 * A pattern for a node's function, file, class or package.
 * @param {string} name At the selection's granularity.
 */
export function patternOf(name) {
    const granularity = get("granularity");
    const bare = granularity === "lines" ? name.replace(/ \S+(?::\d+|\.\w+)$/, "") : name;
    const quoted = bare.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
    return granularity === "classes" || granularity === "packages" ? `^${quoted}` : `^${quoted}$`;
}

/**
 * The same for a filter, which does not see a Java method's descriptor.
 * @param {string} name
 */
export function filterPatternOf(name) {
    return patternOf(get("granularity") === "methods" ? name.replace(/\([^ ()]*\)[^ ()]+$/, "") : name);
}

/**
 * The names of the labels that may tell samples apart.
 * @param {Label[]} labels
 */
export function varyingLabels(labels) {
    return labels.filter((label) => label.on_samples || label.values.length > 1).map(({ name }) => name);
}

/**
 * The label that names releases, or "".
 * @param {Label[]} labels
 */
export function releaseLabel(labels) {
    const varying = labels.filter(({ values }) => values.length > 1).map(({ name }) => name);
    return ["version", "service_version", "release", "commit", "build"].find((name) => varying.includes(name)) || "";
}
