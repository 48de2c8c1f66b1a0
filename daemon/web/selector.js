// Edits a SOURCE such as shop{version="1.2.0"}. The daemon does the real parsing; what is not understood here is kept.

const MATCHER = /(?:"(?:[^"\\]|\\.)*"|`[^`]*`|'(?:[^'\\]|\\.)*'|[^,"'`])+/g;
const SOURCE = /(?:\\ |[^\s{])*(?:\s*\{(?:"(?:[^"\\]|\\.)*"|`[^`]*`|'(?:[^'\\]|\\.)*'|[^}])*\}?)?/g;

/**
 * Sources as one line of text. A space in a path gets a backslash, as in a shell.
 * @param {string[]} sources
 */
export function joinSources(sources) {
    return sources.map((source) => source.replace(/^[^{]*/, (head) => head.replace(/ /g, "\\ "))).join(" ");
}

/** @param {string} text */
export function splitSources(text) {
    return (text.match(SOURCE) || [])
        .map((source) => source.replace(/^[^{]*/, (head) => head.trim().replace(/\\ /g, " ")))
        .filter(Boolean);
}

/**
 * The source that is being typed at the end of a text, as it is spelled there.
 * @param {string} text
 */
export function lastSource(text) {
    const last = (text.match(SOURCE) || []).filter(Boolean).pop() || "";
    return text.endsWith(last) ? last : "";
}

/**
 * The matchers come without spaces around their operators.
 * @param {string} source
 */
function split(source) {
    const [, head, body] = /^([^{]*)\{([^]*)\}\s*$/.exec(source) || ["", source, ""];
    const matchers = (body.match(MATCHER) || []).map((each) => each.trim().replace(/^(\w+)\s*([=!~]+)\s*/, "$1$2"));
    return { head, matchers: matchers.filter(Boolean) };
}

/**
 * How a matcher of this label starts.
 * @param {string} label
 */
export function matcherStart(label) {
    return `${/^[A-Za-z_]\w*$/.test(label) ? label : JSON.stringify(label)}=`;
}

/**
 * The value that a source asks of a label, or "".
 * @param {string} source
 * @param {string} label
 */
export function labelValue(source, label) {
    const start = matcherStart(label);
    const matcher = split(source).matchers.find((each) => each.startsWith(`${start}"`)) || "";
    try {
        return String(JSON.parse(matcher.slice(start.length)));
    } catch (error) {
        return "";
    }
}

/**
 * @param {string} source
 * @param {string} label
 * @param {string | null} value Null for any.
 */
export function withLabel(source, label, value) {
    const { head, matchers } = split(source);
    const start = matcherStart(label);
    const kept = matchers.filter((matcher) => !matcher.startsWith(start));
    const all = value === null ? kept : [...kept, start + JSON.stringify(value)];
    return all.length > 0 || !head ? `${head}{${all.join(",")}}` : head;
}

/** @param {string} service */
export function serviceSource(service) {
    return /^[A-Za-z_][\w-]*$/.test(service) ? service : withLabel("", "service_name", service);
}

/**
 * The source without any label but its service.
 * @param {string} source
 */
export function widened(source) {
    const { head, matchers } = split(source);
    return head || `{${matchers.filter((matcher) => matcher.startsWith("service_name")).join(",")}}`;
}
