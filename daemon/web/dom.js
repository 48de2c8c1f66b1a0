// Builds elements. A string always becomes a text node, so nothing from a profile can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/**
 * @template {Element} Filled
 * @param {Filled} element
 * @param {string[]} classes
 * @param {Attributes} attributes A function listens to the event of its name. False leaves an attribute out.
 * @param {Child[]} children
 */
function fill(element, classes, attributes, children) {
    element.classList.add(...classes.filter(Boolean));
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") {
            element.addEventListener(name, value);
        } else if (value !== undefined && value !== false) {
            element.setAttribute(name, value === true ? "" : String(value));
        }
    }
    for (const child of children) {
        if (child) {
            element.append(child);
        }
    }
    return element;
}

/**
 * @param {string} spec A tag with its classes, such as "div.card.wide".
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(spec, attributes = {}, ...children) {
    const [tag, ...classes] = spec.split(".");
    return fill(document.createElement(tag), classes, attributes, children);
}

/**
 * @param {string} spec
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(spec, attributes = {}, ...children) {
    const [tag, ...classes] = spec.split(".");
    return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

/**
 * An element without attributes.
 * @param {string} spec
 * @param {Child[]} children
 */
export function box(spec, ...children) {
    return html(spec, {}, ...children);
}

/**
 * @param {string} label
 * @param {Attributes} attributes
 */
export function input(label, attributes) {
    const common = { "aria-label": label, "autocomplete": "off", "spellcheck": "false" };
    return /** @type {HTMLInputElement} */ (html("input", { ...common, ...attributes }));
}

/**
 * Calls back whenever an element has a new size, from the time when it is first laid out.
 * @param {Element} element
 * @param {() => void} callback
 */
export function onResize(element, callback) {
    new ResizeObserver(() => element.isConnected && callback()).observe(element);
}

/**
 * Brings an element to the middle of the frame that scrolls it, if it is out of sight. scrollIntoView would also move
 * the window, which scrolls on a narrow screen.
 * @param {Element} frame
 * @param {Element} element
 */
export function revealIn(frame, element) {
    const [outer, inner] = [frame.getBoundingClientRect(), element.getBoundingClientRect()];
    if (inner.top < outer.top || inner.bottom > outer.bottom) {
        frame.scrollTop += (inner.top + inner.bottom - outer.top - outer.bottom) / 2;
    }
    if (inner.left < outer.left || inner.right > outer.right) {
        frame.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
    }
}

/**
 * Tells whether a key is meant for the page, and not for the browser or a control.
 * @param {KeyboardEvent} event
 */
export function isCommand({ target, defaultPrevented, ctrlKey, metaKey, altKey }) {
    const isTyping = target instanceof Element && target.closest("input:not([type=checkbox]), select, dialog");
    return !(isTyping || defaultPrevented || ctrlKey || metaKey || altKey);
}
