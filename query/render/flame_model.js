// The numbers of a flame graph: layout, search and the text of values. Nothing here touches the page.
/* exported FlameTree, flameMatcher, flameValueText, flamePercentText, flameChangeText */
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
 * @property {FlameView} top_down
 * @property {FlameView} inverted
 */

/**
 * A box to draw, or with `isRest` the strip for those of its children that are not drawn. Lengths are in pixels.
 * @typedef {{box: number, row: number, left: number, width: number, isRest: boolean}} FlamePlace
 */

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

    /**
     * Spreads one box over the whole width, under its ancestors. The work follows what is visible.
     * @param {number} focus
     * @param {number} pixels
     * @returns {FlamePlace[]}
     */
    layOut(focus, pixels) {
        if (this.width[focus] === 0) {
            return [];
        }
        const narrowest = 1.5;
        const scale = pixels / this.width[focus];
        /** @type {(box: number, left: number, width: number) => FlamePlace} */
        const place = (box, left, width) => ({ box, row: this.view.depth[box], left, width, isRest: false });

        const places = [];
        for (let box = focus; box > 0; box = this.parent[box]) {
            places.push(place(this.parent[box], 0, pixels));
        }
        const waiting = [place(focus, 0, pixels)];
        for (let next = waiting.pop(); next; next = waiting.pop()) {
            places.push(next);
            let left = next.left;
            let rest = this.view.left_out[next.box] * scale;
            for (let child = next.box + 1; child < this.end[next.box]; child = this.end[child]) {
                const width = this.width[child] * scale;
                if (width < narrowest) {
                    rest += width;
                } else {
                    waiting.push(place(child, left, width));
                    left += width;
                }
            }
            if (rest >= narrowest) {
                places.push({ box: next.box, row: next.row + 1, left, width: rest, isRest: true });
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
