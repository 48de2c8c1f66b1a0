// A table of any length: only the rows in sight exist as elements.
import { box, html, isCommand, onResize } from "../dom.js";
import { percentText } from "../format.js";
import { get, go } from "../state.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => import("../dom.js").Child} cell
 * @property {number} [width] In pixels, for a column of numbers. The others share what is left.
 * @property {number} [narrow] The width on a narrow screen, where the small print is left out.
 * @property {(row: Row) => number | string} [order] What sortRows sorts by.
 * @property {() => void} [sort] What a click on the title does.
 * @property {"ascending" | "descending"} [sorted]
 */

/**
 * @template Row
 * @typedef {object} GridActions
 * @property {(row: Row) => void} [select] After a click or an arrow key.
 * @property {(row: Row) => void} [open] After a double click or Enter.
 * @property {(row: Row, key: string) => boolean} [press] Tells whether it has used another key.
 * @property {(rows: Row[]) => void} [see] Hears which rows are in sight.
 */

const ROW_HEIGHT = 26;
const SPARE_ROWS = 6;
const NARROWEST_TEXT = 150;
const NARROW_SCREEN = matchMedia("(max-width: 720px)");

/** @template Row */
export class Grid {
    /**
     * @param {string} label
     * @param {Column<Row>[]} columns
     * @param {GridActions<Row>} actions
     */
    constructor(label, columns, actions = {}) {
        this.columns = columns;
        this.actions = actions;
        /** @type {Row[]} */
        this.rows = [];
        this.selected = -1;
        this.revealed = -1;
        /** @type {Map<number, HTMLElement>} */
        this.drawn = new Map();
        this.body = html("div.grid-body", { role: "rowgroup" });
        const head = html("div.grid-row.grid-head", { role: "row" }, ...columns.map(heading));
        this.element = html(
            "div.grid",
            {
                "role": "grid",
                "aria-label": label,
                "tabindex": 0,
                "scroll": () => this.draw(),
                "keydown": (event) => this.press(event),
            },
            head,
            this.body,
        );
        onResize(this.element, () => {
            this.fitColumns();
            this.draw();
        });
    }

    fitColumns() {
        const widths = this.columns.map(({ width, narrow }) => (NARROW_SCREEN.matches && narrow) || width || 0);
        const { style } = this.element;
        style.setProperty("--tracks", widths.map((width) => (width ? `${width}px` : "minmax(0, 1fr)")).join(" "));
        style.setProperty("--least", `${widths.reduce((sum, width) => sum + (width || NARROWEST_TEXT), 0)}px`);
    }

    /**
     * @param {Row[]} rows
     * @param {(row: Row) => boolean} isSelected
     */
    show(rows, isSelected = () => false) {
        if (rows.length !== this.rows.length || rows.some((row, index) => row !== this.rows[index])) {
            this.rows = rows;
            this.drawn.clear();
            this.body.replaceChildren();
            this.body.style.height = `${rows.length * ROW_HEIGHT}px`;
        }
        this.element.setAttribute("aria-rowcount", String(rows.length + 1));
        this.selected = rows.findIndex(isSelected);
        this.draw();
    }

    /** Brings a newly selected row into sight: by the least move if it is near, else to the middle. */
    reveal() {
        const { scrollTop, clientHeight } = this.element;
        if (this.selected === this.revealed || clientHeight === 0) {
            return;
        }
        this.revealed = this.selected;
        const top = this.selected * ROW_HEIGHT;
        const nearest = Math.min(top, Math.max(scrollTop, top + 2.2 * ROW_HEIGHT - clientHeight));
        if (this.selected >= 0) {
            this.element.scrollTop = Math.abs(nearest - scrollTop) <= 2 * ROW_HEIGHT ? nearest : top - clientHeight / 2;
        }
    }

    draw() {
        this.reveal();
        const { scrollTop, clientHeight } = this.element;
        const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
        const end = Math.min(this.rows.length, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
        for (const [index, element] of this.drawn) {
            if (index < first || index >= end) {
                element.remove();
                this.drawn.delete(index);
            }
        }
        /** @type {HTMLElement | null} */
        let next = null;
        for (let index = end - 1; index >= first; index--) {
            next = this.drawn.get(index) || this.body.insertBefore(this.drawRow(index), next);
            next.setAttribute("aria-selected", String(index === this.selected));
            this.drawn.set(index, next);
        }
        if (this.actions.see) {
            this.actions.see(this.rows.slice(scrollTop / ROW_HEIGHT, (scrollTop + clientHeight) / ROW_HEIGHT));
        }
    }

    /** @param {number} index */
    drawRow(index) {
        const row = this.rows[index];
        const { open } = this.actions;
        const element = html(
            "div.grid-row",
            {
                "role": "row",
                "aria-rowindex": index + 2,
                "click": () => this.select(index),
                "dblclick": open && ((event) => event.target.closest("button, a") || open(row)),
            },
            ...this.columns.map(({ cell, width }) =>
                html(width ? "div.numeric" : "div", { role: "gridcell" }, cell(row)),
            ),
        );
        element.style.top = `${index * ROW_HEIGHT}px`;
        return element;
    }

    /** @param {number} index */
    select(index) {
        this.selected = Math.max(0, Math.min(index, this.rows.length - 1));
        this.draw();
        if (this.actions.select && this.rows.length > 0) {
            this.actions.select(this.rows[this.selected]);
        }
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.target !== this.element || !isCommand(event)) {
            return;
        }
        const page = Math.floor(this.element.clientHeight / ROW_HEIGHT) - 1;
        /** @type {Record<string, number>} */
        const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
        const row = this.rows[this.selected];
        if (event.key in moves) {
            this.select(this.selected + moves[event.key]);
        } else if (row && event.key === "Enter" && this.actions.open) {
            this.actions.open(row);
        } else if (!(row && this.actions.press && this.actions.press(row, event.key))) {
            return;
        }
        event.preventDefault();
    }
}

/** @param {Column<any>} column */
function heading({ title, width, sort, sorted }) {
    return html(
        width ? "div.numeric" : "div",
        { "role": "columnheader", "aria-sort": sorted, title },
        sort ? html("button", { "aria-label": `Sort by ${title}`, "click": sort }, title) : title,
    );
}

/**
 * Sorts by the column that the state names, and lets a click on a title change that. Numbers start with the largest.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {string} fallback A title.
 */
export function sortRows(rows, columns, fallback) {
    const chosen = columns.some(({ title, order }) => order && title === get("sort")) ? get("sort") : fallback;
    const isReversed = Boolean(get("reverse"));
    for (const column of columns) {
        const { title, order, width } = column;
        column.sort = order && (() => go({ sort: title, reverse: title === chosen && !isReversed }));
        if (title === chosen && order) {
            const sign = Boolean(width) === isReversed ? 1 : -1;
            column.sorted = sign > 0 ? "ascending" : "descending";
            rows.sort((a, b) => (order(a) < order(b) ? -sign : order(a) > order(b) ? sign : 0));
        }
    }
    return rows;
}

/** @param {number} share */
function briefPercent(share) {
    return share !== 0 && Math.abs(share) < 0.0001 ? "<0.01%" : percentText(share);
}

/**
 * A value with its share of the whole, over a bar. A negative share is a fall.
 * @param {string} text
 * @param {number} share
 */
export function shareCell(text, share, { detail = briefPercent(share), bar = share } = {}) {
    const cell = box(`div.share.${bar < 0 ? "fall" : ""}`, box("span", text), box("small", detail));
    cell.style.setProperty("--share", String(Math.min(Math.abs(bar) || 0, 1)));
    return cell;
}

/**
 * When room is short a name loses its parameters, and then its start, since the end of a qualified name says most.
 * @param {string} name
 */
export function nameCell(name) {
    const [, head, tail] = /^([^]*?[\w>])(\([^]*| \[[^]*)$/.exec(name) || ["", name, ""];
    return html("div.name", { title: name }, box("span.head", box("bdi", head)), tail && box("span.tail", tail));
}
