// The three views of `scopes`, with a column pair for each metric and the spread over ranks or threads.
import { box, html, isCommand } from "../dom.js";
import { countText, numberText, signed, valueText } from "../format.js";
import { loadMetrics } from "../parts/chooser.js";
import { choice, plain, segments, toggle, toolbar } from "../parts/controls.js";
import { shareCell } from "../parts/grid.js";
import { against, isComparing, varyingLabels } from "../selection.js";
import { get, getAll, go } from "../state.js";
import { ScopeTree } from "./scope_tree.js";

/** @typedef {import("../parts/grid.js").Column<ScopeRow>} Column */

/** The costliest rows come along with the first answer, so that most open without a wait. */
const ROWS_AHEAD = 500;
/** Another order or another tree gives the rows other positions. */
const CLOSED = { open: [], at: "" };
const STATISTIC = /:(min|mean|max|stddev|max\/mean)$/;

/**
 * @param {ScopeMetric[]} metrics
 * @param {number} index
 * @param {"inclusive" | "exclusive"} side
 * @returns {Column}
 */
function costColumn(metrics, index, side) {
    const { name, unit } = metrics[index];
    // A change is a share of its base.
    const base = metrics.find((other) => other.name === `${name}:base`);
    const { total } = base || metrics[index];
    const isSorted = (get("column") || metrics[0].name) === name && sortedSide() === side;
    return {
        title: `${side === "inclusive" ? "Incl." : "Excl."} ${name}${base ? ":change" : ""}`,
        width: 168,
        narrow: 100,
        sorted: isSorted ? "descending" : undefined,
        sort: () => go({ column: name, side, ...CLOSED }),
        cell: (row) => {
            const value = row[side][index];
            return value ? shareCell(signed(base ? value : 0, valueText(value, unit)), value / total) : "";
        },
    };
}

function sortedSide() {
    return get("side") || (get("tree") === "bottom-up" ? "exclusive" : "inclusive");
}

/**
 * The range from the least to the most that one rank or thread has, with a stroke at their mean.
 * @param {ScopeMetric[]} metrics
 * @param {number} first The index of the minimum; mean, maximum, deviation and imbalance follow.
 * @returns {Column[]}
 */
function spreadColumns(metrics, first) {
    const side = sortedSide() === "exclusive" ? "exclusive" : "inclusive";
    /** @type {(row: ScopeRow) => Element | ""} */
    const range = (row) => {
        const [least, mean, most] = row[side].slice(first, first + 3).map(Number);
        const bar = box("div.spread");
        bar.style.setProperty("--least", String(least / most));
        bar.style.setProperty("--mean", String(mean / most));
        return most > 0 ? bar : "";
    };
    /** @type {(title: string, offset: number) => Column} */
    const statistic = (title, offset) => {
        const { name, unit } = metrics[first + offset];
        return {
            title,
            width: 88,
            sorted: get("column") === name ? "descending" : undefined,
            sort: () => go({ column: name, ...CLOSED }),
            cell: (row) =>
                !row[side][first + 2]
                    ? ""
                    : offset === 4
                        ? numberText(Number(row[side][first + 4]))
                        : valueText(Number(row[side][first + offset]), unit),
        };
    };
    return [
        statistic("min", 0),
        statistic("mean", 1),
        statistic("max", 2),
        statistic("max/mean", 4),
        { title: "spread", width: 90, cell: range },
    ];
}

/** @param {Answers["scopes"]} answer */
function columnsOf({ metrics, stats_count }) {
    return metrics.flatMap(({ name }, index) => {
        if (stats_count && STATISTIC.test(name)) {
            return name.endsWith(":min") && metrics[index + 4] ? spreadColumns(metrics, index) : [];
        }
        return [costColumn(metrics, index, "inclusive"), costColumn(metrics, index, "exclusive")];
    });
}

/** @param {import("../parts/slot.js").Job} job */
async function render(job) {
    const view = get("tree") || "top-down";
    const stats = isComparing() ? "" : get("stats");
    const values = {
        ...against(),
        view,
        "all-metrics": get("all-metrics"),
        stats,
        "sort": get("column"),
        "cum": get("side") === "inclusive",
        "flat": get("side") === "exclusive",
        "nodecount": ROWS_AHEAD,
    };
    const [answer, { labels }, { metrics }] = await Promise.all([
        job.ask("scopes", { ...values, open: ["0", ...getAll("open")] }),
        job.ask("labels", { source: getAll("source") }, { quiet: true }),
        loadMetrics(job, getAll("source")),
    ]);
    const status = html(
        "span.summary",
        { role: "status" },
        answer.stats_count !== undefined && `over ${countText(answer.stats_count, "value")} of ${stats}`,
    );
    const tree = new ScopeTree(answer.rows, columnsOf(answer), (more) => job.ask("scopes", { ...values, ...more }));

    const followHotPath = () => job.extend(status, tree.followHotPath());
    const varying = varyingLabels(labels);
    document.addEventListener("keydown", (event) => /^h$/i.test(event.key) && isCommand(event) && followHotPath(), {
        signal: job.signal,
    });
    const element = box(
        "div.fill.scopes",
        toolbar(
            segments(
                [
                    ["top-down", "Top-down"],
                    ["bottom-up", "Bottom-up"],
                    ["flat", "Flat"],
                ],
                view,
                (name) => go({ tree: name, side: "", ...CLOSED }),
            ),
            html("button", { click: followHotPath }, "Hot path"),
            html("button", { click: () => go(CLOSED) }, "Collapse"),
            status,
            metrics.length > 1 && toggle("All metrics", "all-metrics", { column: "", ...CLOSED }),
            varying.length > 0 &&
                !isComparing() &&
                choice("Spread over", "stats", [["", "nothing"], ...plain(varying)], stats, { column: "" }),
        ),
        tree.grid.element,
    );
    job.watch(() => job.extend(status, tree.update()));
    return element;
}

/** @type {import("../main.js").View} */
export const scopesView = { name: "scopes", title: "Scopes", render, follows: ["open", "at"] };
