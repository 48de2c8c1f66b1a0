// Asks the routes under /api/v1/, with a token if the daemon wants one, and remembers the last answers.
import { askForToken } from "./parts/dialogs.js";
import { toParameters } from "./state.js";

/** @typedef {import("./state.js").Values} Values */

const LONGEST_QUERY = 4000;
const REMEMBERED_ANSWERS = 40;
const REMEMBERED_MILLISECONDS = 60000;

/** @type {Map<string, ReturnType<typeof askAnew>>} The one used longest ago is first. */
const remembered = new Map();

export class ApiError extends Error {
    /** @param {{code?: string, message?: string} & Partial<IngestAnswer>} answer */
    constructor(answer) {
        super(answer.message);
        this.code = answer.code;
        this.answer = answer;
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
        if (!needsBetterToken || (token === sessionStorage.getItem("token") && !(await askForToken(Boolean(token))))) {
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
        throw new ApiError(
            await response.json().catch(() => ({ message: `The answer has status ${response.status}.` })),
        );
    }
    return response;
}

/**
 * @param {string} route
 * @param {Values} values
 * @param {AbortSignal} signal
 */
async function readAnew(route, values, signal) {
    const response = await send(route, values, { signal });
    const notes = (response.headers.get("Profdb-Notes") || "").split(",").filter(Boolean).map(decodeNote);
    return { text: await response.text(), notes };
}

/**
 * An answer's text, and the remarks that came with it. Equal questions share a request, which is dropped when the
 * signals of all have aborted.
 * @param {string} route
 * @param {Values} values
 * @param {AbortSignal} [signal]
 */
export async function read(route, values, signal) {
    const key = `${route}?${toParameters(values)}`;
    const question = recall(key) || askAnew(route, values);
    remembered.delete(key);
    remembered.set(key, question);
    if (remembered.size > REMEMBERED_ANSWERS) {
        remembered.delete(remembered.keys().next().value);
    }
    const leave = () => --question.waiting === 0 && question.controller.abort();
    question.waiting++;
    if (signal) {
        signal.addEventListener("abort", leave);
    }
    try {
        return await question.answer;
    } catch (error) {
        question.controller.abort();
        throw error;
    } finally {
        if (signal) {
            signal.removeEventListener("abort", leave);
        }
    }
}

/**
 * @param {string} route
 * @param {Values} values
 */
function askAnew(route, values) {
    const controller = new AbortController();
    return { answer: readAnew(route, values, controller.signal), controller, waiting: 0, time: Date.now() };
}

/**
 * A question that is fresh, and was neither dropped nor refused.
 * @param {string} key
 */
function recall(key) {
    const question = remembered.get(key);
    return (
        question &&
        !question.controller.signal.aborted &&
        Date.now() - question.time < REMEMBERED_MILLISECONDS &&
        question
    );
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
