// The page's two dialogs: the prompt for a token, and the list of keys.
import { box, html, input } from "../dom.js";

const KEYS = [
    ["1 … 9, 0", "Go to a view; [ and ] go to the one beside it"],
    ["S", "Edit the source"],
    ["/", "Search"],
    ["F", "Open the filters"],
    ["R", "Ask the daemon again"],
    ["↑ ↓ ← →", "Move in a table, a tree, a flame graph or a drawing"],
    ["Enter", "Open the selected row"],
    ["I", "Invert the flame graph"],
    ["H", "Follow the hot path from the selected scope"],
    ["+ − 0", "Zoom a drawing that has the focus"],
    ["Esc", "Reset the flame graph; close a menu"],
];

/** @type {Promise<boolean> | null} All requests wait for the same prompt. */
let openPrompt = null;

/**
 * Resolves when it closes, with whether its form was sent.
 * @param {string} title
 * @param {string} action
 * @param {import("../dom.js").Child[]} content
 * @returns {Promise<boolean>}
 */
function showDialog(title, action, ...content) {
    const form = html(
        "form",
        { method: "dialog" },
        box("h2", title),
        ...content,
        html("button.primary", { value: "sent" }, action),
    );
    const dialog = /** @type {HTMLDialogElement} */ (html("dialog", { "aria-label": title }, form));
    document.body.append(dialog);
    dialog.showModal();
    return new Promise((resolve) =>
        dialog.addEventListener("close", () => {
            dialog.remove();
            resolve(dialog.returnValue === "sent");
        }),
    );
}

/**
 * Tells whether the user gave one. It is kept until the tab closes.
 * @param {boolean} wasRefused
 */
export function askForToken(wasRefused) {
    if (!openPrompt) {
        const field = input("Token", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
        const reason = wasRefused ? "The daemon refused that token. Try another." : "This daemon needs a token.";
        openPrompt = showDialog("Sign in", "Continue", box("p", reason), field).then((isSent) => {
            openPrompt = null;
            if (isSent) {
                sessionStorage.setItem("token", field.value.trim());
            }
            return isSent;
        });
    }
    return openPrompt;
}

export function showKeys() {
    showDialog("Keys", "Close", box("dl.facts", ...KEYS.flatMap(([key, does]) => [box("dt", key), box("dd", does)])));
}
