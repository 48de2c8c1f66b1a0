// Controls that each show and change one name of the state.
import { box, html, input } from "../dom.js";
import { adjust, get, go } from "../state.js";

/** @typedef {[value: string, text: string][]} Choices */

/**
 * Choices that are shown as they are spelled.
 * @param {string[]} values
 * @returns {Choices}
 */
export function plain(values) {
    return values.map((value) => [value, value]);
}

/**
 * @param {string} label
 * @param {Choices} choices
 * @param {string} chosen
 * @param {(value: string) => void} change
 */
export function dropdown(label, choices, chosen, change) {
    const all = choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, chosen]];
    return html(
        "select",
        { "aria-label": label, "title": label, "change": (event) => change(event.target.value) },
        ...all.map(([value, text]) => html("option", { value, selected: value === chosen }, text)),
    );
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Choices} choices The first is the default.
 */
export function choice(label, name, choices, chosen = get(name) || choices[0][0], changes = {}) {
    return box(
        "label.field",
        label,
        dropdown(label, choices, chosen, (value) => go({ [name]: value, ...changes })),
    );
}

/**
 * Buttons side by side, of which one is down.
 * @param {Choices} choices
 * @param {string} chosen
 * @param {(value: string) => void} change
 */
export function segments(choices, chosen, change) {
    return box(
        "div.segments",
        ...choices.map(([value, text]) =>
            html(
                "button",
                { "aria-label": text, "aria-pressed": String(value === chosen), "click": () => change(value) },
                text,
            ),
        ),
    );
}

/**
 * @param {string} label
 * @param {string} name
 */
export function toggle(label, name, changes = {}) {
    const change = () => go({ [name]: !get(name), ...changes });
    return box("label.field", input(label, { type: "checkbox", checked: Boolean(get(name)), change }), label);
}

/**
 * The search that all views share.
 * @param {import("./slot.js").Job} job
 * @param {string} label
 */
export function searchField(job, label) {
    const field = input(label, { type: "search", placeholder: label, input: () => adjust({ search: field.value }) });
    job.watch(() => (field.value = get("search")));
    return field;
}

/**
 * A button that opens a panel below it.
 * @param {string} title
 * @param {import("../dom.js").Child[]} content
 */
export function menu(title, ...content) {
    return box("details.menu", html("summary", { "aria-label": title }, title), box("div.panel", ...content));
}

/** @param {EventTarget | null} except */
export function closeMenus(except = null) {
    const open = [...document.querySelectorAll(".menu[open]")].filter(
        (each) => !(except instanceof Node && each.contains(except)),
    );
    open.forEach((each) => each.removeAttribute("open"));
    return open.length > 0;
}

/**
 * A row of controls above a view's content.
 * @param {import("../dom.js").Child[]} controls
 */
export function toolbar(...controls) {
    return box("div.toolbar", ...controls);
}
