// A line chart of a history, over time or over the values of a label.
import { box, onResize, svg } from "../dom.js";
import { countText, fittingUnit, scaledText, timeText } from "../format.js";
import { timeTicks } from "./time_axis.js";

/** @typedef {{time: number, label: string, text: string, kind: string}} Mark An upright line; `kind` is its class. */

const MARGIN = { left: 76, right: 20, top: 44, bottom: 28 };
const COLORS = 8;
const MOST_DOTS = 400;
const MARK_SPACING = 60;

/**
 * Round values from 0 to just above the highest.
 * @param {number} highest
 * @param {Scale} scale
 */
function valueTicks(highest, scale) {
    const size = scale.per === "total" ? 1 : fittingUnit(highest, scale.unit).size;
    const power = size * 10 ** Math.floor(Math.log10(highest / size / 4));
    const step = power * ([1, 2, 5].find((factor) => factor * power * 5 >= highest) || 10);
    return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, index) => index * step);
}

export class Chart {
    /**
     * @param {Answers["history"]} history With at least one point.
     * @param {(point: HistoryPoint) => void} pick
     */
    constructor(history, pick) {
        this.history = history;
        this.pick = pick;
        /** @type {Mark[]} */
        this.marks = [];
        this.step = (history.step || 0) / 1e6;
        this.labels = [...new Set(history.points.map(({ label }) => label))];
        this.splits = [...new Set(history.points.map(({ split }) => split))];
        const times = history.points.map(({ time }) => Date.parse(time));
        this.from = times.reduce((a, b) => Math.min(a, b));
        this.to = times.reduce((a, b) => Math.max(a, b)) + this.step;
        this.ticks = valueTicks(history.points.reduce((most, { value }) => Math.max(most, value), 0) || 1, history);

        this.canvas = svg("svg", { "role": "img", "aria-label": `History of ${history.function}` });
        const legend = this.splits.map(
            (split, index) => split !== undefined && box(`span.series${index % COLORS}`, split || "(none)"),
        );
        this.element = box("div.chart", this.canvas, box("div.legend", ...legend));
        onResize(this.element, () => this.draw());
    }

    /** @param {{time: number, label: string}} place */
    x({ time, label }) {
        const share = this.step
            ? (time - this.from) / (this.to - this.from)
            : (this.labels.indexOf(label) + 0.5) / this.labels.length;
        return MARGIN.left + share * (this.canvas.clientWidth - MARGIN.left - MARGIN.right);
    }

    /** @param {number} value */
    y(value) {
        const share = Math.max(value, 0) / this.ticks[this.ticks.length - 1];
        return MARGIN.top + (1 - share) * (this.canvas.clientHeight - MARGIN.top - MARGIN.bottom);
    }

    /** @param {Mark[]} marks */
    addMarks(marks) {
        this.marks.push(...marks.filter(({ time }) => !this.step || (time >= this.from && time < this.to)));
        this.draw();
    }

    draw() {
        if (this.canvas.clientWidth > 0) {
            this.canvas.replaceChildren(
                ...this.drawAxes(),
                ...this.drawMarks(),
                ...this.splits.map((split, index) => this.drawSeries(split, index)),
            );
        }
    }

    drawAxes() {
        const right = this.canvas.clientWidth - MARGIN.right;
        const every = Math.ceil((this.labels.length * 100) / (right - MARGIN.left));
        const across = this.step
            ? timeTicks(this.from, this.to, right - MARGIN.left).map((tick) => ({ ...tick, label: "" }))
            : this.labels
                .filter((_, index) => index % every === 0)
                .map((label) => ({ time: 0, label, text: label.slice(0, 14) }));
        return [
            ...this.ticks.flatMap((value) => [
                svg("line.rule", { x1: MARGIN.left, x2: right, y1: this.y(value), y2: this.y(value) }),
                svg(
                    "text",
                    { "x": MARGIN.left - 8, "y": this.y(value) + 4, "text-anchor": "end" },
                    scaledText(value, this.history),
                ),
            ]),
            ...across.map((tick) =>
                svg("text", { "x": this.x(tick), "y": this.y(0) + 18, "text-anchor": "middle" }, tick.text),
            ),
        ];
    }

    /** Releases are named in one row and changes in another, as far as there is room. */
    drawMarks() {
        const lastNamed = [-Infinity, -Infinity];
        return this.marks.map((mark) => {
            const x = this.x(mark);
            const row = mark.kind === "release" ? 1 : 0;
            const hasRoom = Math.abs(x - lastNamed[row]) > MARK_SPACING;
            const isLate = x > this.canvas.clientWidth - 120;
            lastNamed[row] = hasRoom ? x : lastNamed[row];
            return svg(
                `g.mark.${mark.kind}`,
                {},
                svg("title", {}, mark.text),
                svg("line", { x1: x, x2: x, y1: 6 + 17 * row, y2: this.y(0) }),
                hasRoom &&
                    svg(
                        "text",
                        { "x": x + (isLate ? -5 : 5), "y": 16 + 17 * row, "text-anchor": isLate ? "end" : "start" },
                        mark.text,
                    ),
            );
        });
    }

    /**
     * The line is dotted where steps have no profiles.
     * @param {string | undefined} split
     * @param {number} index
     */
    drawSeries(split, index) {
        const points = this.history.points
            .filter((point) => point.split === split)
            .map((point) => {
                const time = Date.parse(point.time);
                return {
                    point,
                    time,
                    x: this.x({ time: time + this.step / 2, label: point.label }),
                    y: this.y(point.value),
                };
            });
        /** @type {(longest: number) => string} Joins the points that are at most so far apart. */
        const path = (longest) =>
            points
                .map(({ time, x, y }, at) => `${at === 0 || time - points[at - 1].time > longest ? "M" : "L"}${x} ${y}`)
                .join("");
        const dots = points.map(({ point, x, y }) => {
            const title = [
                split,
                point.label || `${timeText(point.time)} UTC`,
                scaledText(point.value, this.history),
                countText(point.profiles, "profile"),
            ]
                .filter(Boolean)
                .join(" · ");
            const r = this.history.points.length > MOST_DOTS ? 1.5 : 3.5;
            return svg("circle", { cx: x, cy: y, r, click: () => this.pick(point) }, svg("title", {}, title));
        });
        return svg(
            `g.series.series${index % COLORS}`,
            {},
            svg("path.gaps", { d: path(Infinity) }),
            svg("path", { d: path(this.step || Infinity) }),
            ...dots,
        );
    }
}
