// A part of the page that is filled from the daemon. It shows that it is busy, what went wrong and the daemon's notes,
// and drops a question whose answer is no longer wanted.
import { ApiError, forgetAnswers, read } from "../api.js";
import { box, html } from "../dom.js";
import { announce, watch } from "../state.js";

/** @typedef {import("../state.js").Values} Values */

/** Part of every slot's key. */
let attempt = 0;

/** Fills all slots anew: what made one fail, such as a missing token, has left others empty. */
export function askAgain() {
    attempt++;
    forgetAnswers();
    announce();
}

/** One filling of a slot. It lasts until the next. */
export class Job {
    /** @param {AbortSignal} signal */
    constructor(signal) {
        this.signal = signal;
        /** @type {Set<string>} */
        this.notes = new Set();
        this.extensions = 0;
    }

    /**
     * @param {string} route
     * @param {Values} values
     */
    async text(route, values, { quiet = false } = {}) {
        this.signal.throwIfAborted();
        const { text, notes } = await read(route, values, this.signal);
        this.signal.throwIfAborted();
        notes.forEach((note) => quiet || this.notes.add(note));
        return text;
    }

    /**
     * @template {keyof Answers} Route
     * @param {Route} route
     * @param {Values} values
     * @returns {Promise<Answers[Route]>}
     */
    async ask(route, values, { quiet = false } = {}) {
        return JSON.parse(await this.text(route, values, { quiet }));
    }

    /**
     * More work for content that is shown already. Gives null if it fails, and the cause goes to `status`.
     * @template Result
     * @param {Element} status
     * @param {Promise<Result>} work
     */
    async extend(status, work) {
        status.setAttribute("aria-busy", String(++this.extensions > 0));
        try {
            return await work;
        } catch (error) {
            if (error instanceof ApiError) {
                status.textContent = error.message;
            } else if (!this.signal.aborted) {
                throw error;
            }
            return null;
        } finally {
            this.extensions--;
            status.setAttribute("aria-busy", String(this.extensions > 0));
        }
    }

    /** @param {() => void} callback Called now and after each change of state. */
    watch(callback) {
        watch(callback, this.signal);
    }

    /**
     * A slot inside this one, which is filled anew whenever its key changes.
     * @param {string} spec
     * @param {() => string} key
     * @param {(job: Job) => Promise<Node>} render
     */
    slot(spec, key, render) {
        const slot = new Slot(spec);
        this.signal.addEventListener("abort", () => slot.controller.abort());
        this.watch(() => slot.fill(`${attempt} ${key()}`, render));
        return slot.element;
    }
}

/**
 * What stands in the place of an answer.
 * @param {string} title
 * @param {import("../dom.js").Child[]} details
 */
export function message(title, ...details) {
    return box("div.message", box("h2", title), ...details.map((detail) => detail && box("p", detail)));
}

/**
 * For `catch`, where no match is an answer like any other.
 * @param {unknown} error
 */
export function nullIfNotFound(error) {
    if (error instanceof ApiError && error.code === "not_found") {
        return null;
    }
    throw error;
}

/** @param {Error} error */
function failure(error) {
    if (!(error instanceof ApiError)) {
        console.error(error);
    }
    const isEmpty = error instanceof ApiError && error.code === "not_found";
    const content = message(
        isEmpty ? "Nothing to show" : "That did not work",
        error.message,
        html("button", { click: askAgain }, "Try again"),
    );
    content.setAttribute("role", "alert");
    return content;
}

class Slot {
    /** @param {string} spec */
    constructor(spec) {
        this.element = box(`${spec}.slot`);
        this.controller = new AbortController();
        /** @type {string | null} */
        this.key = null;
    }

    /**
     * What was there stays until the new content is ready.
     * @param {string} key
     * @param {(job: Job) => Promise<Node>} render
     */
    async fill(key, render) {
        if (key === this.key) {
            return;
        }
        this.key = key;
        this.controller.abort();
        this.controller = new AbortController();
        const job = new Job(this.controller.signal);
        this.element.setAttribute("aria-busy", "true");
        const content = await render(job).catch((error) => (job.signal.aborted ? null : failure(error)));
        if (content && !job.signal.aborted) {
            this.show(content, ...[...job.notes].map((note) => html("p.note", { title: note }, note)));
        }
    }

    /**
     * The keyboard's focus passes to the new control of the same name.
     * @param {Node[]} content
     */
    show(...content) {
        const focused = this.element.querySelector(":focus");
        const label = focused && focused.getAttribute("aria-label");
        this.element.replaceChildren(...content);
        this.element.removeAttribute("aria-busy");
        const heir = label && this.element.querySelector(`[aria-label="${CSS.escape(label)}"]`);
        if (heir instanceof HTMLElement) {
            heir.focus();
        }
    }
}
