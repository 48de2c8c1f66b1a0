// The numbers of a flame graph: layout, search and the text of values. Nothing here touches the page.
/* exported FlameGraph, flameMatcher, flameValueText, flamePercentText, flameChangeText */
"use strict";

/**
 * One view, as columns with an item for each box, depth first. Box 0 is the root.
 * @typedef {object} FlameView
 * @property {string} note What was left out; empty if nothing was.
 * @property {number[]} depth
 * @property {number[]} name An index into the names.
 * @property {number[]} color
 * @property {number[]} value
 * @property {number[]} self
 * @property {number[]} left_out The width of the children that are missing.
 * @property {number[]} [base]
 * @property {number[]} [width] The value, if absent.
 */

/**
 * The answer of `profdb flame --json`.
 * @typedef {object} FlameData
 * @property {string} title
 * @property {string} summary
 * @property {number} total
 * @property {{symbol: string, size: number}[]} units For printing, the smallest first.
 * @property {number[]} change_colors From the largest fall to the largest rise; empty if colours show packages.
 * @property {"top_down" | "inverted"} view The one to show first.
 * @property {string[]} names
 * @property {string[]} short_names Empty where the name has no shorter form.
 * @property {number[]} prefixes How many characters at the start of a short name a narrow box can do without.
 * @property {FlameView} top_down
 * @property {FlameView} inverted
 */

/**
 * A box to draw, in pixels. With `rest` it stands instead for those children of the box that are not drawn: `count`
 * narrow ones from the box `first` on, and any that were left out. `amount` is their width.
 * @typedef {{first: number, count: number, amount: number}} FlameRest
 * @typedef {{box: number, row: number, left: number, width: number, rest?: FlameRest}} FlamePlace
 */

/**
 * What is zoomed to, by names, so that it outlasts the data. `skip` is -1, or after a click on narrow frames the number
 * of wider children that are passed over.
 * @typedef {{view: "top_down" | "inverted", path: string[], skip: number}} FlamePosition
 */

const FLAME_NARROWEST = 1.5;

class FlameTree {
    /** @param {FlameView} view */
    constructor(view) {
        const count = view.depth.length;
        this.view = view;
        this.width = view.width || view.value;
        this.parent = new Int32Array(count);
        /** Where the boxes below each box end. */
        this.end = new Int32Array(count);

        const path = [0];
        for (let box = 1; box < count; box++) {
            this.parent[box] = path[view.depth[box] - 1];
            path[view.depth[box]] = box;
        }
        for (let box = count - 1; box >= 0; box--) {
            this.end[box] = Math.max(this.end[box], box + 1);
            this.end[this.parent[box]] = Math.max(this.end[this.parent[box]], this.end[box]);
        }
    }

    /** @param {number} box */
    children(box) {
        const children = [];
        for (let child = box + 1; child < this.end[box]; child = this.end[child]) {
            children.push(child);
        }
        return children;
    }

    /**
     * The children of a box from `first` on.
     * @param {number} box
     * @param {number} first
     * @returns {FlameRest}
     */
    rest(box, first) {
        const rest = { first, count: 0, amount: this.view.left_out[box] };
        for (let child = first; child < this.end[box]; child = this.end[child]) {
            rest.count++;
            rest.amount += this.width[child];
        }
        return rest;
    }

    /**
     * Places the children of a box from `first` on, which come widest first, as long as they can be seen and end
     * before `right`. One place stands for the others.
     * @param {FlamePlace} parent
     * @param {number} first
     * @param {number} scale Pixels for a width of 1.
     * @param {number} right
     */
    placeChildren({ box, row, left, width: room }, first, scale, right = Infinity) {
        /** @type {FlamePlace[]} */
        const places = [];
        let child = first;
        let used = 0;
        for (; child < this.end[box]; child = this.end[child]) {
            const width = this.width[child] * scale;
            if (width < FLAME_NARROWEST || (places.length > 0 && left + used + width > right)) {
                break;
            }
            places.push({ box: child, row: row + 1, left: left + used, width });
            used += width;
        }
        const rest = this.rest(box, child);
        const width = Math.min(rest.amount * scale, room - used);
        if (width >= FLAME_NARROWEST) {
            places.push({ box, row: row + 1, left: left + used, width, rest });
        }
        return places;
    }

    /**
     * Spreads one box over the whole width, under its ancestors. With `first`, only its children from that one on are
     * shown, and large enough to read: that is the way to frames that are narrow even under their own parent.
     * @param {number} focus
     * @param {number} first 0 for all.
     * @param {number} pixels
     */
    layOut(focus, first, pixels) {
        if (this.width[focus] === 0) {
            return [];
        }
        /** @type {(box: number) => FlamePlace} */
        const spread = (box) => ({ box, row: this.view.depth[box], left: 0, width: pixels });
        const places = [spread(focus)];
        for (let box = focus; box > 0; box = this.parent[box]) {
            places.push(spread(this.parent[box]));
        }

        const fitting = pixels / (first ? this.rest(focus, first).amount : this.width[focus]);
        const scale = first ? Math.max(fitting, pixels / 16 / this.width[first]) : fitting;
        const right = scale > fitting ? 0.9 * pixels : Infinity;
        const waiting = this.placeChildren(places[0], first || focus + 1, scale, right);
        for (let next = waiting.pop(); next; next = waiting.pop()) {
            places.push(next);
            if (!next.rest) {
                waiting.push(...this.placeChildren(next, next.box + 1, scale));
            }
        }
        return places;
    }

    /**
     * The cost of the stacks that hold a matching name. A stack counts once, however many of its frames match.
     * @param {boolean[]} matches By name.
     */
    matched(matches) {
        const sum = { value: 0, base: 0, width: 0 };
        for (let box = 1; box < this.end[0];) {
            if (matches[this.view.name[box]]) {
                sum.value += this.view.value[box];
                sum.base += this.view.base ? this.view.base[box] : 0;
                sum.width += this.width[box];
                box = this.end[box];
            } else {
                box++;
            }
        }
        return sum;
    }
}

/** One answer of `profdb flame`: the whole graph, or with an origin only what is below that. */
class FlameGraph {
    /**
     * @param {FlameData} data
     * @param {FlamePosition} origin
     */
    constructor(data, origin = { view: data.view, path: [], skip: -1 }) {
        this.data = data;
        this.origin = origin;
        this.trees = { top_down: new FlameTree(data.top_down), inverted: new FlameTree(data.inverted) };
    }

    /**
     * The children that are missing from the start of a position's box.
     * @param {FlamePosition} position
     */
    skipped({ view, path }) {
        return view === this.origin.view && path.length === this.origin.path.length ? Math.max(this.origin.skip, 0) : 0;
    }

    /**
     * The arguments of layOut for a position, or null if this graph lacks it.
     * @param {FlamePosition} position
     */
    locate(position) {
        const tree = this.trees[position.view];
        let focus = 0;
        for (const name of position.path) {
            focus = tree.children(focus).find((child) => this.data.names[tree.view.name[child]] === name) || 0;
            if (focus === 0) {
                return null;
            }
        }
        const isAbove = position.view === this.origin.view && position.path.length < this.origin.path.length;
        const skipped = this.skipped(position);
        const first = position.skip < 0 && skipped === 0 ? 0 : tree.children(focus)[position.skip - skipped];
        return isAbove || first === undefined ? null : { focus, first };
    }

    /**
     * @param {FlamePosition["view"]} view
     * @param {number} box
     * @param {FlameRest} [rest]
     * @returns {FlamePosition}
     */
    positionOf(view, box, rest) {
        const tree = this.trees[view];
        const position = { view, path: /** @type {string[]} */ ([]), skip: -1 };
        for (let at = box; at > 0; at = tree.parent[at]) {
            position.path.unshift(this.data.names[tree.view.name[at]]);
        }
        if (rest) {
            position.skip = this.skipped(position) + tree.children(box).length - rest.count;
        }
        return position;
    }
}

/**
 * Tests names against a search, both as plain text and as a pattern: `(*Mutex).Lock` is found as it is typed. Case
 * matters only if the search has a capital.
 * @param {string} search
 * @returns {(name: string) => boolean}
 */
function flameMatcher(search) {
    const flags = search === search.toLowerCase() ? "i" : "";
    const patterns = [new RegExp(search.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), flags)];
    try {
        patterns.push(new RegExp(search, flags));
    } catch (error) {
        if (!(error instanceof SyntaxError)) {
            throw error;
        }
    }
    return (name) => patterns.some((pattern) => pattern.test(name));
}

/**
 * @param {FlameData} data
 * @param {number} value
 */
function flameValueText(data, value) {
    const unit = data.units.filter(({ size }) => size <= Math.abs(value)).pop() || data.units[0];
    return value === 0 ? "0" : (value / unit.size).toFixed(2).replace(/\.00$/, "") + unit.symbol;
}

/**
 * @param {number} value
 * @param {number} total
 */
function flamePercentText(value, total) {
    const percent = total === 0 ? 0 : Math.abs(value / total) * 100;
    return `${Number(percent >= 1 ? percent.toFixed(2) : percent.toPrecision(2))}%`;
}

/**
 * A change as an amount, and as a share of its base.
 * @param {FlameData} data
 * @param {number} base
 * @param {number} value
 * @returns {[string, string]}
 */
function flameChangeText(data, base, value) {
    const change = value - base;
    const sign = change > 0 ? "+" : change < 0 ? "-" : "";
    const share = change === 0 ? "same" : base === 0 ? "new" : value === 0 ? "gone" : "";
    return [sign + flameValueText(data, Math.abs(change)), share || sign + flamePercentText(change, base)];
}
