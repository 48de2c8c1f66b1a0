// The field for a source, which completes services, labels and their values.
import { ApiError, read } from "../api.js";
import { box, html, input } from "../dom.js";
import { lastSource, matcherStart, serviceSource, splitSources, widened } from "../selector.js";

/** @typedef {{text: string, before: string}} Proposal `before` is the text up to the cursor, once it is taken. */

const MOST_PROPOSALS = 50;

/**
 * @param {import("../state.js").Values} values
 * @returns {Promise<Answers["labels"]>}
 */
async function askLabels(values) {
    return JSON.parse((await read("labels", values)).text);
}

/**
 * @param {string} line The text up to the cursor.
 * @returns {Promise<Proposal[]>}
 */
async function propose(line) {
    const typed = lastSource(line);
    const earlier = line.slice(0, line.length - typed.length);
    /** @type {(texts: string[], part: string, complete: (text: string) => string) => Proposal[]} */
    const among = (texts, part, complete) =>
        texts
            .filter((text) => text.toLowerCase().includes(part.toLowerCase()))
            .slice(0, MOST_PROPOSALS)
            .map((text) => ({ text, before: earlier + complete(text) }));
    const brace = typed.indexOf("{");
    if (brace < 0) {
        const services = (await askLabels({})).labels.find(({ name }) => name === "service_name");
        return among(services ? services.values : [], typed, serviceSource);
    }
    const source = widened(splitSources(`${typed.slice(0, brace)}{}`)[0]);
    const value = /^(.*[{,]\s*([\w.]+)\s*(?:=~?|![=~])\s*)"?([^",}]*)$/.exec(typed);
    if (value) {
        const { values } = await askLabels({ label: value[2], source });
        return among(values, value[3], (text) => value[1] + JSON.stringify(text));
    }
    const label = /^(.*[{,]\s*)([\w.]*)$/.exec(typed);
    const names = label ? (await askLabels({ source })).labels.map(({ name }) => name) : [];
    return label ? among(names, label[2], (text) => `${label[1]}${matcherStart(text)}"`) : [];
}

export class SourceField {
    /**
     * @param {string} label
     * @param {(source: string) => void} submit
     */
    constructor(label, submit) {
        this.submit = submit;
        /** @type {Proposal[]} */
        this.proposals = [];
        this.active = -1;
        this.source = "";
        this.input = input(label, {
            role: "combobox",
            placeholder: "A service, a {selector} or an @id",
            input: () => this.complete(),
            click: () => this.complete(),
            blur: () => this.show([]),
            keydown: (event) => this.press(event),
        });
        this.list = html("div.panel", { role: "listbox", mousedown: (event) => event.preventDefault() });
        this.element = box("div.source-field", this.input, this.list);
        this.show([]);
    }

    /**
     * Shows the source of the state. What is being typed stays unless that has changed.
     * @param {string} source
     */
    follow(source) {
        if (source !== this.source || document.activeElement !== this.input) {
            this.input.value = this.source = source;
        }
    }

    get typed() {
        return this.input.value.slice(0, this.input.selectionEnd || 0);
    }

    async complete() {
        const { typed } = this;
        const proposals = await propose(typed).catch((error) =>
            error instanceof ApiError ? [] : Promise.reject(error),
        );
        if (typed === this.typed && document.activeElement === this.input) {
            this.show(proposals);
        }
    }

    /** @param {Proposal[]} proposals */
    show(proposals, active = -1) {
        this.proposals = proposals;
        this.active = active;
        this.list.hidden = proposals.length === 0;
        this.input.setAttribute("aria-expanded", String(proposals.length > 0));
        this.list.replaceChildren(
            ...proposals.map((proposal, index) =>
                html(
                    "div",
                    { "role": "option", "aria-selected": String(index === active), "click": () => this.take(proposal) },
                    proposal.text,
                ),
            ),
        );
        if (active >= 0) {
            this.list.children[active].scrollIntoView({ block: "nearest" });
        }
    }

    /**
     * A label's name leads on to its values; anything else makes a whole source.
     * @param {Proposal} proposal
     */
    take({ before }) {
        const isInside = lastSource(this.typed).includes("{");
        const after = this.input.value.slice(this.typed.length).replace(isInside ? /^[^,}]*/ : /^[^]*/, "");
        this.input.value = before + (isInside && !after.includes("}") ? `${after}}` : after);
        this.input.setSelectionRange(before.length, before.length);
        this.show([]);
        if (before.endsWith("=\"")) {
            this.complete();
        } else {
            this.submit(this.input.value);
        }
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const count = this.proposals.length;
        if ((event.key === "ArrowDown" || event.key === "ArrowUp") && count > 0) {
            this.show(
                this.proposals,
                (event.key === "ArrowDown" ? this.active + 1 : Math.max(this.active, 0) + count - 1) % count,
            );
        } else if (event.key === "ArrowDown") {
            this.complete();
        } else if (event.key === "Enter" && this.active >= 0) {
            this.take(this.proposals[this.active]);
        } else if (event.key === "Enter" || event.key === "Escape") {
            this.input.blur();
            if (event.key === "Enter") {
                this.submit(this.input.value);
            } else {
                this.follow(this.source);
            }
        } else {
            return;
        }
        event.preventDefault();
    }
}
