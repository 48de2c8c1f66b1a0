// Values and times as text, in the units and the zone of the command line.

/** @typedef {[symbol: string, size: number, name: string][]} UnitFamily */

/** @type {UnitFamily[]} */
const UNIT_FAMILIES = [
    [
        ["ns", 1, "nanosecond"],
        ["us", 1e3, "microsecond"],
        ["ms", 1e6, "millisecond"],
        ["s", 1e9, "second|sec"],
        ["hrs", 3.6e12, "hour|hr"],
    ],
    [
        ["B", 1, "byte"],
        ["kB", 2 ** 10, "kilobyte|kbyte"],
        ["MB", 2 ** 20, "megabyte|mbyte"],
        ["GB", 2 ** 30, "gigabyte|gbyte"],
        ["TB", 2 ** 40, "terabyte|tbyte"],
        ["PB", 2 ** 50, "petabyte|pbyte"],
    ],
];

/** @type {Map<string, {family: UnitFamily, size: number}>} By each spelling, in small letters. */
const UNITS = new Map();
for (const family of UNIT_FAMILIES) {
    for (const [symbol, size, names] of family) {
        for (const name of [symbol.toLowerCase(), ...names.split("|").flatMap((word) => [word, `${word}s`])]) {
            UNITS.set(name, { family, size });
        }
    }
}

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** @param {number} value */
export function numberText(value) {
    return value !== 0 && Math.abs(value) < 0.1 ? String(Number(value.toPrecision(2))) : NUMBERS.format(value);
}

/**
 * The unit in which a value is printed, with its size in the value's own.
 * @param {number} value
 * @param {string} unit
 */
export function fittingUnit(value, unit) {
    const known = UNITS.get(unit.toLowerCase());
    if (!known) {
        return { symbol: "", size: 1 };
    }
    const [symbol, size] =
        known.family.filter((each) => each[1] <= Math.abs(value) * known.size).pop() || known.family[0];
    return { symbol, size: size / known.size };
}

/**
 * @param {number} value
 * @param {string} unit
 */
export function valueText(value, unit) {
    const { symbol, size } = fittingUnit(value, unit);
    if (value === 0 || !symbol) {
        return numberText(value);
    }
    return (value / size).toFixed(2).replace(/\.00$/, "") + symbol;
}

/** @param {number} fraction */
export function percentText(fraction) {
    const percent = 100 * fraction;
    if (!percent || !Number.isFinite(percent)) {
        return "0%";
    }
    return `${Math.abs(percent) < 0.1 ? Number(percent.toPrecision(2)) : percent.toFixed(2).replace(/\.00$/, "")}%`;
}

/**
 * A value over the denominator that `--per` names.
 * @param {number} value
 * @param {Scale} scale
 */
export function scaledText(value, { unit, per }) {
    /** @type {Record<string, string>} */
    const suffixes = { second: "/s", profile: "/profile", work: "/op" };
    return per === "total" ? percentText(value) : valueText(value, unit) + (suffixes[per] || "");
}

/**
 * @param {number} change
 * @param {string} text
 */
export function signed(change, text) {
    return change > 0 ? `+${text}` : text;
}

/**
 * @param {number} base
 * @param {number} value
 */
export function growthText(base, value) {
    if (base === 0 || value === 0) {
        return base === value ? "" : base === 0 ? "new" : "gone";
    }
    return signed(value - base, `${((100 * (value - base)) / Math.abs(base)).toFixed(1)}%`);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function countText(count, noun) {
    return `${numberText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * In UTC, as `--from` reads it.
 * @param {number | string} time Milliseconds, or RFC 3339.
 */
export function timeText(time) {
    return new Date(time).toISOString().slice(0, 19).replace("T", " ").replace(/:00$/, "");
}

/** @param {string | null} point Where a change starts: a time, or the value of a label. */
export function isTime(point) {
    return /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(point || "");
}

/** @param {string | null} point */
export function pointText(point) {
    return point && isTime(point) ? `${timeText(point)} UTC` : point;
}

/** @param {string} path */
export function baseName(path) {
    return path.slice(path.lastIndexOf("/") + 1);
}
