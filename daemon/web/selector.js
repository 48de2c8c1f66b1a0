// Edits a SOURCE such as shop{version="1.2.0"}. The daemon does the real parsing; what is not understood here is kept.

const MATCHER = /(?:"(?:[^"\\]|\\.)*"|`[^`]*`|'(?:[^'\\]|\\.)*'|[^,"'`])+/g;

/** @param {string} source */
function split(source) {
    const [, head, body] = /^([^{]*)\{([^]*)\}\s*$/.exec(source) || ["", source, ""];
    return { head, matchers: (body.match(MATCHER) || []).map((matcher) => matcher.trim()).filter(Boolean) };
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
