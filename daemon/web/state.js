// All that the page shows follows from the fragment of its URL, so every state has a link and Back works.

/** @typedef {Record<string, string | number | boolean | string[] | undefined>} Values "", false and [] are absent. */

const events = new EventTarget();
let current = new URLSearchParams(location.hash.slice(1));

/**
 * @param {Values} values
 * @param {URLSearchParams} parameters Those to change.
 */
export function toParameters(values, parameters = new URLSearchParams()) {
    for (const [name, value] of Object.entries(values)) {
        parameters.delete(name);
        for (const item of Array.isArray(value) ? value : [value]) {
            if (item || item === 0) {
                parameters.append(name, String(item));
            }
        }
    }
    return parameters;
}

/** @param {string} name */
export function get(name) {
    return current.get(name) || "";
}

/** @param {string} name */
export function getAll(name) {
    return current.getAll(name);
}

/**
 * @param {string[]} names
 * @returns {Values}
 */
export function pick(names) {
    return Object.fromEntries(names.map((name) => [name, getAll(name)]));
}

/**
 * A text that changes when the state does, but for these names.
 * @param {string[]} names
 */
export function keyWithout(names) {
    return JSON.stringify([...current].filter(([name]) => !names.includes(name)).sort());
}

/**
 * @param {Values} changes
 * @param {Values} [kept] What they apply to, if not to the whole state.
 */
export function href(changes, kept) {
    return `#${toParameters(changes, kept ? toParameters(kept) : new URLSearchParams(current))}`;
}

/** Tells all who watch. */
export function announce() {
    current = new URLSearchParams(location.hash.slice(1));
    events.dispatchEvent(new Event("change"));
}

/** @param {string} fragment */
export function visit(fragment, { replace = false } = {}) {
    if (fragment !== (location.hash || "#")) {
        history[replace ? "replaceState" : "pushState"](null, "", fragment);
        announce();
    }
}

/** @param {Values} changes */
export function go(changes) {
    visit(href(changes));
}

/**
 * For what is not worth a step of Back, such as each letter of a search.
 * @param {Values} changes
 */
export function adjust(changes) {
    visit(href(changes), { replace: true });
}

/**
 * Calls back now, and after each change until the signal aborts.
 * @param {() => void} callback
 * @param {AbortSignal} [signal]
 */
export function watch(callback, signal) {
    events.addEventListener("change", callback, { signal });
    callback();
}

addEventListener("popstate", announce);
