// Asks the routes under /api/v1/, with a token if the daemon wants one, and remembers the last answers.
import { askForToken } from "./parts/dialogs.js";
import { toParameters } from "./state.js";

/** @typedef {import("./state.js").Values} Values */

const LONGEST_QUERY = 4000;
const REMEMBERED_ANSWERS = 40;
const REMEMBERED_MILLISECONDS = 60000;

/** @type {Map<string, {text: string, notes: string[], time: number}>} The oldest first. */
const remembered = new Map();

export class ApiError extends Error {
    /** @param {{code?: string, message?: string, errors?: {message: string}[]}} answer */
    constructor(answer) {
        super(answer.message || (answer.errors || []).map(({ message }) => message).join("\n"));
        this.code = answer.code;
    }
}

/**
 * @param {string} url
 * @param {RequestInit} request
 */
async function fetchWithToken(url, request) {
    for (;;) {
        const token = sessionStorage.getItem("token");
        const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
        const response = await fetch(url, { ...request, headers }).catch((error) => {
            throw error instanceof TypeError ? new ApiError({ message: "The daemon does not answer." }) : error;
        });
        const needsBetterToken = response.status === 401 || (response.status === 403 && token && request.body);
        if (!needsBetterToken || (token === sessionStorage.getItem("token") && !await askForToken(Boolean(token)))) {
            return response;
        }
    }
}

/**
 * @param {string} route
 * @param {Values} values
 * @param {{signal?: AbortSignal, body?: Blob}} options
 */
export async function send(route, values, { signal, body } = {}) {
    const parameters = toParameters(values);
    const url = `api/v1/${route}`;
    const response = await (!body && String(parameters).length > LONGEST_QUERY
        ? fetchWithToken(url, { signal, method: "POST", body: parameters })
        : fetchWithToken(`${url}?${parameters}`, { signal, method: body ? "POST" : "GET", body }));
    if (!response.ok) {
        throw new ApiError(await response.json().catch(() => ({ message: `The answer has status ${response.status}.` })));
    }
    return response;
}

/**
 * An answer's text, and the remarks that came with it.
 * @param {string} route
 * @param {Values} values
 * @param {AbortSignal} [signal]
 */
export async function read(route, values, signal) {
    const key = `${route}?${toParameters(values)}`;
    let answer = remembered.get(key);
    if (!answer || Date.now() - answer.time > REMEMBERED_MILLISECONDS) {
        const response = await send(route, values, { signal });
        const notes = (response.headers.get("Profdb-Notes") || "").split(",").filter(Boolean).map(decodeNote);
        answer = { text: await response.text(), notes, time: Date.now() };
    }
    remembered.delete(key);
    remembered.set(key, answer);
    if (remembered.size > REMEMBERED_ANSWERS) {
        remembered.delete(remembered.keys().next().value);
    }
    return answer;
}

/**
 * Unlike decodeURIComponent, this bears invalid UTF-8.
 * @param {string} note
 */
function decodeNote(note) {
    return new URLSearchParams(`note=${note}`).get("note") || "";
}

export function forgetAnswers() {
    remembered.clear();
}
