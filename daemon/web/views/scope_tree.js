// The rows of `scopes --open` as a tree table. Rows are named by their positions, as in "1.3.2", and the state holds
// those that are open. What lies below a row is asked for when it opens, unless it came along already.
import { box, html } from "../dom.js";
import { baseName } from "../format.js";
import { Grid } from "../parts/grid.js";
import { viewHref } from "../selection.js";
import { adjust, get, getAll, go, visit } from "../state.js";

/** @typedef {ScopeRow & {path: string, isLoaded: boolean, isOpen?: boolean}} Scope */
/** @typedef {(more: import("../state.js").Values) => Promise<Answers["scopes"]>} AskScopes */

const ROOMY_LEVELS = 20;

/** @param {ScopeRow[]} rows */
function withPaths(rows) {
    /** @type {number[]} */
    const positions = [];
    return rows.map((row, index) => {
        positions.splice(row.depth, positions.length, (positions[row.depth] || 0) + 1);
        const next = rows[index + 1];
        return { ...row, path: positions.join("."), isLoaded: !row.has_children || (next && next.depth > row.depth) };
    });
}

/**
 * @param {string} path
 * @param {string} top
 */
function isWithin(path, top) {
    return path === top || path.startsWith(`${top}.`);
}

/** @param {Scope} scope */
function functionOf({ kind, name, procedure }) {
    return kind === "procedure" || kind === "call" ? name : procedure;
}

/**
 * An open row's path opens all above it too, so the state needs only the deepest.
 * @param {string} path
 * @param {boolean} isOpen
 */
function openPaths(path, isOpen) {
    const others = getAll("open").filter((each) => isOpen || !isWithin(each, path));
    const deepest = isOpen ? path : path.split(".").slice(0, -1).join(".");
    const kept = others.filter((each) => !isWithin(deepest, each));
    return deepest && !kept.some((each) => isWithin(each, deepest)) ? [...kept, deepest] : kept;
}

/** @param {Scope} scope */
function nameCell(scope) {
    const { kind, name, has_children, isOpen, path, depth, inlined } = scope;
    const click = () => adjust({ open: openPaths(path, !isOpen) });
    const [file, line] = scope.call_line ? [scope.call_file, scope.call_line] : [scope.file, scope.line];
    const place = (kind === "procedure" || kind === "call") && line > 0 && `${baseName(file)}:${line}`;
    const cell = html(
        "div.scope",
        { title: name },
        has_children
            ? html("button.twist", { "tabindex": -1, "aria-label": name, "aria-expanded": String(isOpen), click })
            : box("span.twist"),
        !["procedure", "call", "line"].includes(kind) && box(`span.kind.${kind}`, kind),
        inlined && box("span.kind", "inline"),
        box(
            `span.label.${kind}`,
            kind === "module" || kind === "file" ? baseName(name) || "unknown" : name.replace(/^loop /, ""),
        ),
        place && box("small", place),
    );
    cell.style.setProperty("--depth", String(depth));
    return cell;
}

export class ScopeTree {
    /**
     * @param {ScopeRow[]} rows
     * @param {import("../parts/grid.js").Column<Scope>[]} columns Those after the name.
     * @param {AskScopes} ask
     */
    constructor(rows, columns, ask) {
        this.ask = ask;
        /** @type {Scope[]} */
        this.scopes = withPaths(rows);
        /** @type {string | null} The open rows that are drawn. */
        this.drawn = null;
        this.asked = String(getAll("open"));
        this.grid = new Grid("Scopes", [{ title: "Scope", cell: nameCell }, ...columns], {
            select: (scope) => adjust({ at: scope.path, fn: functionOf(scope) }),
            open: (scope) =>
                functionOf(scope) &&
                visit(viewHref("source", { fn: functionOf(scope), line: scope.kind !== "call" && scope.line })),
            press: (scope, key) => this.press(scope, key),
            see: (scopes) => this.outdent(scopes.map(({ depth }) => depth)),
        });
    }

    /**
     * Deep in a tree, the rows in sight give up indentation that they all share.
     * @param {number[]} depths
     */
    outdent(depths) {
        const levels = Math.max(0, Math.min(...depths, Math.max(...depths) - ROOMY_LEVELS));
        this.grid.element.style.setProperty("--outdent", String(levels));
    }

    /** @param {import("../state.js").Values} more */
    async load(more) {
        const open = (this.asked = String(getAll("open")));
        const { rows } = await this.ask(more).catch((error) => {
            this.asked = open === this.asked ? "" : this.asked; // The next change asks again.
            throw error;
        });
        if (open === this.asked) {
            this.scopes = withPaths(rows);
            this.drawn = null;
        }
    }

    async update() {
        const open = getAll("open");
        let { rows } = this.grid;
        if (this.drawn !== String(open)) {
            this.drawn = String(open);
            let closedAt = Infinity;
            rows = this.scopes.flatMap((scope) => {
                if (scope.depth > closedAt) {
                    return [];
                }
                const isOpen = open.some((path) => isWithin(path, scope.path));
                closedAt = isOpen ? Infinity : scope.depth;
                return [{ ...scope, isOpen }];
            });
        }
        this.grid.show(rows, ({ path }) => path === get("at"));
        if (rows.some(({ isOpen, isLoaded }) => isOpen && !isLoaded) && this.asked !== String(open)) {
            await this.load({ open: ["0", ...open] });
            await this.update();
        }
    }

    /** From the selected row, or else from the top. */
    async followHotPath() {
        await this.load({ "open": [...getAll("open"), get("at") || "0"], "hot-path": true });
        const end = this.scopes.find((scope) => scope.ends_hot_path);
        if (end) {
            go({ open: openPaths(end.path, true), at: end.path, fn: functionOf(end) });
        }
        this.grid.element.focus();
    }

    /**
     * @param {Scope} scope
     * @param {string} key
     */
    press({ path, isOpen, has_children }, key) {
        if (key !== "ArrowRight" && key !== "ArrowLeft") {
            return false;
        }
        const opens = key === "ArrowRight";
        const target = opens ? `${path}.1` : path.split(".").slice(0, -1).join(".");
        const index = this.grid.rows.findIndex((scope) => scope.path === target);
        if (has_children && opens !== isOpen) {
            adjust({ open: openPaths(path, opens) });
        } else if (index >= 0) {
            this.grid.select(index);
        }
        return true;
    }
}
