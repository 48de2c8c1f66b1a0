// The interactive flame graph. It fills an element of an HTML or SVG document, and shows names as text only.
/* global FlameGraph, flameMatcher, flameValueText, flamePercentText, flameChangeText */
/* exported FlameViewer */
"use strict";

const FLAME_ROW_HEIGHT = 20;
const FLAME_CHARACTER_WIDTH = 7; // On average.

/** @param {FlameRest} rest */
function flameRestText({ count }) {
    return count === 0 ? "frames left out" : count === 1 ? "1 narrow frame" : `${count} narrow frames`;
}

/**
 * Appends an HTML element, even in an SVG document.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Node} parent
 * @param {Tag} tag
 */
function flameAppend(parent, tag, className = "", text = "") {
    const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
    element.className = className;
    element.textContent = text;
    return /** @type {HTMLElementTagNameMap[Tag]} */ (parent.appendChild(element));
}

/**
 * What a page that can ask for more adds to the viewer.
 * @typedef {object} FlameHost
 * @property {(position: FlamePosition) => void} [move] Hears where the user wants to go, and calls `show` if it agrees.
 * @property {(position: FlamePosition) => Promise<FlameData | null>} [load] The answer of `flame --zoom`.
 * @property {boolean} [growsUp] The first row is at the bottom.
 */

class FlameViewer {
    /**
     * @param {Element} container
     * @param {FlameData} data
     * @param {FlameHost} host
     */
    constructor(container, data, host = {}) {
        this.host = host;
        this.whole = new FlameGraph(data);
        this.graph = this.whole;
        this.position = this.whole.origin;
        this.view = data.view;
        this.focus = 0;
        /** The first of its children to show, after a click on narrow frames; otherwise 0. */
        this.first = 0;
        /** @type {boolean[]} By name; empty without a search. */
        this.matches = [];
        /** @type {Map<EventTarget | null, FlamePlace>} */
        this.places = new Map();
        this.drawnWidth = 0;

        const root = flameAppend(container, "div", "flame");
        const bar = flameAppend(root, "div", "flame-bar");
        const heading = flameAppend(bar, "div", "flame-heading");
        flameAppend(heading, "div", "flame-title", data.title);
        flameAppend(heading, "div", "flame-summary", data.summary);
        this.matched = flameAppend(bar, "output", "flame-matched");
        this.search = flameAppend(bar, "input", "flame-search");
        this.search.type = "search";
        this.search.placeholder = "Search: text or pattern";
        this.search.setAttribute("aria-label", "Search");
        this.invertButton = flameAppend(bar, "button", "flame-invert", "Invert");
        this.resetButton = flameAppend(bar, "button", "flame-reset", "Reset");
        this.scroll = flameAppend(root, "div", "flame-scroll");
        this.scroll.tabIndex = 0;
        this.boxes = flameAppend(this.scroll, "div", "flame-boxes");
        const foot = flameAppend(root, "div", "flame-foot");
        this.note = flameAppend(foot, "div", "flame-note");
        this.addColorKey(foot);
        flameAppend(foot, "div", "flame-keys", "Click to zoom \u00b7 / search \u00b7 I invert \u00b7 Esc reset");
        this.tip = flameAppend(root, "div", "flame-tip");

        this.listen();
        this.draw();
    }

    get data() {
        return this.graph.data;
    }

    get tree() {
        return this.graph.trees[this.view];
    }

    /** @param {HTMLElement} parent */
    addColorKey(parent) {
        if (this.data.change_colors.length > 0) {
            const key = flameAppend(parent, "div", "flame-key", "less ");
            this.data.change_colors.forEach((color) => flameAppend(key, "span", `flame-swatch c${color}`));
            key.append(" more");
        }
    }

    listen() {
        this.search.addEventListener("input", () => this.find(this.search.value));
        this.invertButton.addEventListener("click", () => this.invert());
        this.resetButton.addEventListener("click", () => this.reset());
        this.boxes.addEventListener("mousemove", (event) => this.showTip(event));
        this.boxes.addEventListener("mouseleave", () => (this.tip.hidden = true));
        this.boxes.addEventListener("click", (event) => {
            const place = this.places.get(event.target);
            if (place) {
                this.zoom(place.box, place.rest && (place.rest.count > 0 || this.host.load) ? place.rest : undefined);
            }
        });
        new ResizeObserver(() => this.boxes.clientWidth === this.drawnWidth || this.draw()).observe(this.scroll);
    }

    /**
     * The page decides which key presses come here.
     * @param {KeyboardEvent} event
     */
    press(event) {
        const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
        const isCommand = event.target !== this.search && !hasModifier;
        if (event.key === "Escape") {
            this.search.blur();
            this.reset();
        } else if ((isCommand && event.key === "/") || ((event.ctrlKey || event.metaKey) && event.key === "f")) {
            this.search.focus();
            this.search.select();
        } else if (isCommand && event.key.toLowerCase() === "i") {
            this.invert();
        } else if (isCommand && event.key.startsWith("Arrow")) {
            this.step(event.key);
        } else {
            return;
        }
        event.preventDefault();
    }

    /**
     * Zooms to the parent, the widest child or a sibling.
     * @param {string} key
     */
    step(key) {
        const { tree, focus } = this;
        const siblings = tree.children(tree.parent[focus]);
        const beside = focus ? siblings[siblings.indexOf(focus) + (key === "ArrowLeft" ? -1 : 1)] : undefined;
        const box = key === "ArrowUp" ? tree.parent[focus] : key === "ArrowDown" ? tree.children(focus)[0] : beside;
        if (box !== undefined) {
            this.zoom(box);
        }
    }

    /**
     * @param {number} box
     * @param {FlameRest} [rest]
     */
    zoom(box, rest) {
        this.move(this.graph.positionOf(this.view, box, rest));
    }

    invert() {
        this.scroll.scrollTop = 0;
        this.move({ view: this.view === "inverted" ? "top_down" : "inverted", path: [], skip: -1 });
    }

    reset() {
        this.find("");
        this.zoom(0);
    }

    /** @param {FlamePosition} position */
    move(position) {
        if (this.host.move) {
            this.host.move(position);
        } else {
            this.show(position);
        }
    }

    /**
     * Draws what is at hand at once, and again when the frames that were left out of it have come.
     * @param {FlamePosition} position
     */
    async show(position) {
        this.position = position;
        const isDrawn = this.showIn(this.whole) || this.showIn(this.graph);
        const isZoomed = position.path.length > 0 || position.skip >= 0;
        const lacksFrames = [...this.places.values()].some(({ box, rest }) => rest && this.tree.view.left_out[box]);
        if (this.host.load && isZoomed && (!isDrawn || lacksFrames)) {
            const data = await this.host.load(position);
            if (data && this.position === position) {
                this.showIn(new FlameGraph(data, position));
            }
        }
    }

    /** @param {FlameGraph} graph */
    showIn(graph) {
        const found = graph.locate(this.position);
        if (found) {
            this.graph = graph;
            this.view = this.position.view;
            this.focus = found.focus;
            this.first = found.first;
            this.find(this.search.value);
        }
        return found !== null;
    }

    /** @param {string} search */
    find(search) {
        this.search.value = search;
        this.matches = search ? this.data.names.map(flameMatcher(search)) : [];
        this.matched.textContent = search ? this.matchedText(search) : "";
        this.draw();
    }

    /**
     * Each view may lack some matches, so the one that has more of them is nearer the truth.
     * @param {string} search
     */
    matchedText(search) {
        const { data, trees } = this.whole;
        const matches = data.names.map(flameMatcher(search));
        const [sum] = Object.values(trees).map((tree) => tree.matched(matches)).sort((a, b) => b.width - a.width);
        const isExact = !data.top_down.note || !data.inverted.note;
        if (sum.width === 0) {
            return isExact ? "No match" : "No match among the frames kept";
        }
        const matched = isExact ? "Matched" : "Matched at least";
        const value = flameValueText(data, sum.value);
        if (!this.tree.view.base) {
            return `${matched} ${value} (${flamePercentText(sum.value, data.total)})`;
        }
        const [, change] = flameChangeText(data, sum.base, sum.value);
        return `${matched} ${flameValueText(data, sum.base)} \u2192 ${value} (${change})`;
    }

    draw() {
        this.drawnWidth = this.boxes.clientWidth;
        const places = this.tree.layOut(this.focus, this.first, this.drawnWidth);
        const drawn = document.createDocumentFragment();
        this.places = new Map(places.map((place) => [this.drawPlace(drawn, place), place]));
        this.boxes.replaceChildren(drawn);
        const rows = places.reduce((most, { row }) => Math.max(most, row + 1), 0);
        this.boxes.style.height = `${rows * FLAME_ROW_HEIGHT}px`;
        this.boxes.classList.toggle("flame-searching", this.matches.length > 0);
        this.invertButton.setAttribute("aria-pressed", String(this.view === "inverted"));
        this.resetButton.disabled = this.focus === 0 && this.first === 0 && this.matches.length === 0;
        this.note.textContent = this.host.load ? "" : this.tree.view.note;
        this.tip.hidden = true;
    }

    /**
     * @param {Node} parent
     * @param {FlamePlace} place
     */
    drawPlace(parent, { box, row, left, width, rest }) {
        const { view, end } = this.tree;
        const names = rest ? view.name.slice(rest.first, end[box]) : [view.name[box]];
        const element = flameAppend(parent, "div", `flame-box ${rest ? "flame-rest" : `c${view.color[box]}`}`);
        element.style[this.host.growsUp ? "bottom" : "top"] = `${row * FLAME_ROW_HEIGHT}px`;
        element.style.left = `${left}px`;
        element.style.width = `${width - (width > 3 ? 1 : 0.5)}px`;
        element.classList.toggle("flame-above", !rest && box < this.focus + (this.first ? 1 : 0));
        element.classList.toggle("flame-match", names.some((name) => name > 0 && this.matches[name]));

        const room = width / FLAME_CHARACTER_WIDTH;
        if (rest) {
            element.textContent = flameRestText(rest).length <= room ? flameRestText(rest) : "";
        } else if (room >= 4) {
            const text = this.data.short_names[names[0]] || this.data.names[names[0]];
            element.textContent = text.length <= room ? text : text.slice(this.data.prefixes[names[0]]);
        }
        return element;
    }

    /**
     * Three cells for each row of a box's tooltip.
     * @param {FlamePlace} place
     */
    tipCells({ box, rest }) {
        const { data } = this;
        const { value, self, base } = this.tree.view;
        /** @type {(title: string, amount: number) => string[]} */
        const share = (title, amount) => [title, flameValueText(data, amount), flamePercentText(amount, data.total)];
        if (rest) {
            return share("Width", rest.amount);
        }
        if (base) {
            return [
                "Base", flameValueText(data, base[box]), "",
                "New", flameValueText(data, value[box]), "",
                "Change", ...flameChangeText(data, base[box], value[box]),
            ];
        }
        return [...share("Total", value[box]), ...(this.view === "top_down" ? share("Self", self[box]) : [])];
    }

    /** @param {MouseEvent} event */
    showTip(event) {
        const place = this.places.get(event.target);
        this.tip.hidden = !place;
        if (!place) {
            return;
        }
        const name = this.data.names[this.tree.view.name[place.box]];
        this.tip.replaceChildren();
        flameAppend(this.tip, "div", "flame-tip-name", place.rest ? `${name}: ${flameRestText(place.rest)}` : name);
        const rows = flameAppend(this.tip, "div", "flame-tip-rows");
        this.tipCells(place).forEach((cell) => flameAppend(rows, "span", "", cell));
        const gap = 14;
        const { offsetWidth, offsetHeight } = this.tip;
        const fitsBelow = event.clientY + gap + offsetHeight < window.innerHeight;
        this.tip.style.left = `${Math.max(0, Math.min(event.clientX + gap, window.innerWidth - offsetWidth - gap))}px`;
        this.tip.style.top = `${fitsBelow ? event.clientY + gap : event.clientY - gap - offsetHeight}px`;
    }
}
