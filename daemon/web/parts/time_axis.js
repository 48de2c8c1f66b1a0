// Round steps and ticks for a span of time, in milliseconds.
import { timeText } from "../format.js";

const MINUTE = 60000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** From ten minutes on these are multiples of a rollup's span, and so fast. */
const STEPS = [
    1000,
    10000,
    MINUTE,
    10 * MINUTE,
    30 * MINUTE,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    2 * DAY,
    7 * DAY,
    28 * DAY,
    91 * DAY,
];

/**
 * The shortest round step that cuts a span into at most so many parts.
 * @param {number} span
 * @param {number} parts
 */
export function roundStep(span, parts) {
    return STEPS.find((step) => step * parts >= span) || Math.ceil(span / parts / 365 / DAY) * 365 * DAY;
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} pixels
 */
export function timeTicks(from, to, pixels) {
    const step = roundStep(to - from, pixels / 100);
    /** @type {{time: number, text: string}[]} */
    const ticks = [];
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
        const [date, clock] = timeText(time).split(" ");
        const hasDay = ticks.length === 0 && to - from < DAY;
        ticks.push({ time, text: time % DAY === 0 ? date : hasDay ? `${date.slice(5)} ${clock}` : clock });
    }
    return ticks;
}

/**
 * The usual spellings of `--from` and `--to`; NaN for others.
 * @param {string} text
 */
export function parseTime(text) {
    const [, count, unit] = /^(?:now)?-(\d+)([smhdw])$/.exec(text) || [];
    /** @type {Record<string, number>} */
    const units = { s: 1000, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };
    if (count) {
        return Date.now() - Number(count) * units[unit];
    }
    return /^\d{4}-/.test(text) ? Date.parse(text.replace(/[ T]([\d:.]+)$/, "T$1Z")) : NaN;
}
