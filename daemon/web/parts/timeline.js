// The total of a source over time, as bars. Dragging over them chooses a range.
import { box, onResize, svg } from "../dom.js";
import { countText, timeText, valueText } from "../format.js";
import { get, go } from "../state.js";
import { parseTime, roundStep, timeTicks } from "./time_axis.js";

/** @typedef {{from: number, to: number}} Span In milliseconds. */

const BARS = 240;
const FEWEST_BARS = 20;
const TICK_ROOM = 36; // In pixels.

/**
 * @param {import("./slot.js").Job} job
 * @param {import("../state.js").Values} values The source and the metric.
 * @param {Span} span
 */
export async function loadBars(job, values, span, count = BARS) {
    const step = roundStep(span.to - span.from, count);
    const to = (Math.floor(span.to / step) + 1) * step;
    const from = Math.min(Math.floor(span.from / step) * step, to - FEWEST_BARS * step);
    const range = { from: timeText(from), to: timeText(to), step: `${step / 1000}s` };
    const { points, unit } = await job.ask(
        "history",
        { ...values, ...range, function: ".", per: "absolute" },
        { quiet: true },
    );
    const highest = points.reduce((most, { value }) => Math.max(most, Math.abs(value)), 0) || 1;
    const bars = points.map(({ time, value, profiles }) => {
        const height = Math.max(Math.abs(value) / highest, 0.04);
        const title = `${timeText(time)} UTC: ${valueText(value, unit)} in ${countText(profiles, "profile")}`;
        return svg(
            "rect",
            { x: (Date.parse(time) - from) / step + 0.08, y: 1 - height, width: 0.84, height },
            svg("title", {}, title),
        );
    });
    const element = svg("svg.bars", { viewBox: `0 0 ${(to - from) / step} 1`, preserveAspectRatio: "none" }, ...bars);
    return { element, from, to, step };
}

/**
 * @param {Metric} metric
 * @returns {Span}
 */
export function spanOf(metric) {
    return { from: Date.parse(metric.first), to: Date.parse(metric.last) };
}

/**
 * All of the data, unless the chosen range would be too narrow in it to see.
 * @param {Span} whole
 * @param {Span} chosen
 */
function spanToShow(whole, chosen) {
    const length = chosen.to - chosen.from;
    if (!(length > 0 && length * 30 < whole.to - whole.from) || chosen.to < whole.from || chosen.from > whole.to) {
        return whole;
    }
    return { from: Math.max(whole.from, chosen.from - 2 * length), to: Math.min(whole.to, chosen.to + 2 * length) };
}

/**
 * @param {import("./slot.js").Job} job
 * @param {import("../selection.js").Side} side
 * @param {Metric} metric
 */
export async function timeline(job, side, metric) {
    const whole = spanOf(metric);
    const chosen = { from: parseTime(get(side.from)) || whole.from, to: parseTime(get(side.to)) || whole.to + 1 };
    const values = { source: get(side.source), metric: get("metric") };
    const { element: bars, from, to, step } = await loadBars(job, values, spanToShow(whole, chosen));
    /** @type {(time: number) => string} */
    const place = (time) => `${100 * Math.max(0, Math.min((time - from) / (to - from), 1))}%`;

    const brush = box("div.brush");
    /** @type {(span: Span) => void} */
    const showBrush = (span) => {
        brush.style.left = place(span.from);
        brush.style.right = `calc(100% - ${place(span.to)})`;
    };
    const showChosen = () => {
        brush.hidden = !get(side.from) && !get(side.to);
        showBrush({ from: get(side.from) ? chosen.from : from, to: get(side.to) ? chosen.to : to });
    };
    showChosen();

    const ticks = box("div.ticks");
    const element = box("div.timeline", bars, brush, ticks);
    onResize(element, () =>
        ticks.replaceChildren(
            ...timeTicks(from, to, element.clientWidth)
                .filter(({ time }) => ((to - time) / (to - from)) * element.clientWidth > TICK_ROOM)
                .map(({ time, text }) => {
                    const tick = box("span", text);
                    tick.style.left = place(time);
                    return tick;
                }),
        ),
    );

    /** @type {(event: PointerEvent) => number} The start of the bar under the pointer. */
    const barAt = (event) => {
        const { left, width } = element.getBoundingClientRect();
        return (
            from +
            Math.floor((Math.max(0, Math.min((event.clientX - left) / width, 0.9999)) * (to - from)) / step) * step
        );
    };
    element.onpointercancel = () => {
        element.onpointermove = element.onpointerup = null;
        showChosen();
    };
    element.onpointerdown = (start) => {
        if (start.button !== 0) {
            return;
        }
        /** @type {(event: PointerEvent) => Span} */
        const dragged = (event) => ({
            from: Math.min(barAt(start), barAt(event)),
            to: Math.max(barAt(start), barAt(event)) + step,
        });
        element.setPointerCapture(start.pointerId);
        brush.hidden = false;
        showBrush(dragged(start));
        element.onpointermove = (event) => showBrush(dragged(event));
        element.onpointerup = (event) => {
            element.onpointermove = element.onpointerup = null;
            go({ [side.from]: timeText(dragged(event).from), [side.to]: timeText(dragged(event).to) });
        };
    };
    return element;
}
