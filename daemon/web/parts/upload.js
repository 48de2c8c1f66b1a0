// The drop zone, which stores files as `profdb ingest` does and then shows them.
import { ApiError, forgetAnswers, send } from "../api.js";
import { box, html, input } from "../dom.js";
import { countText } from "../format.js";
import { href, visit } from "../state.js";

/** @type {IngestAnswer} */
const NOTHING = { stored: 0, duplicates: 0, ids: [], repeats: [], dumps: [], errors: [], warnings: [] };

/**
 * A refusal becomes an answer too: the good files of an archive are stored even if others are bad.
 * @param {File} file
 * @param {string} service
 * @returns {Promise<IngestAnswer>}
 */
async function store(file, service) {
    // An archive names its own files.
    const values = {
        path: !/\.(tar|tgz|tar\.gz)$/.test(file.name) && file.name,
        label: service && `service_name=${service}`,
    };
    try {
        return await (await send("profiles", values, { body: file })).json();
    } catch (error) {
        if (!(error instanceof ApiError)) {
            throw error;
        }
        return { ...NOTHING, errors: [{ message: `${file.name}: ${error.message}` }], ...error.answer };
    }
}

/**
 * Leads on to what was sent, unless there is something to say about it or the user has left.
 * @param {File[]} files
 * @param {string} service
 * @param {HTMLElement} status
 */
async function upload(files, service, status) {
    /** @type {IngestAnswer[]} */
    const answers = [];
    for (const file of files) {
        status.replaceChildren(`Sending ${file.name}…`);
        answers.push(await store(file, service));
    }
    forgetAnswers();
    const profiles = answers.flatMap(({ ids, repeats }) => [...ids, ...repeats.map(({ id }) => id)]);
    const ids = profiles.length > 0 ? profiles : answers.flatMap(({ dumps }) => dumps.map(({ id }) => id));
    const shown = href({ source: ids.map((id) => `@${id}`), view: profiles.length === 0 && "compiler" }, {});
    const problems = answers.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
    if (ids.length > 0 && problems.length === 0 && status.isConnected) {
        visit(shown);
        return;
    }
    /** @type {(key: "stored" | "duplicates") => number} */
    const sum = (key) => answers.reduce((count, answer) => count + answer[key], 0);
    status.replaceChildren(
        box(
            "p",
            `${countText(sum("stored"), "input")} stored, ${sum("duplicates")} there already. `,
            ids.length > 0 && html("a", { href: shown }, "Show"),
        ),
        ...problems.map(({ message }) => box("p.warning", message)),
    );
}

/** @param {DataTransferItem} item */
function isFolder(item) {
    const entry = item.webkitGetAsEntry();
    return entry !== null && entry.isDirectory;
}

export function dropZone() {
    const status = html("div", { role: "status" });
    const service = input("Service", { placeholder: "Service name (optional)" });
    /** @type {(files: FileList | null) => Promise<void>} */
    const take = async (files) => {
        zone.setAttribute("aria-busy", "true");
        await upload([...(files || [])], service.value.trim(), status).finally(() => zone.removeAttribute("aria-busy"));
        picker.value = ""; // Or choosing the same file again would be no change.
    };
    const picker = input("Files", { type: "file", multiple: true, hidden: true, change: () => take(picker.files) });
    /** @type {(event: DragEvent) => void} */
    const hover = (event) => {
        event.preventDefault();
        zone.classList.toggle("hovered", event.type === "dragover");
        if (event.type !== "drop" || !event.dataTransfer) {
            return;
        }
        if ([...event.dataTransfer.items].some(isFolder)) {
            status.replaceChildren(box("p.warning", "A folder has to come as an archive: tar -cf run.tar FOLDER"));
        } else {
            take(event.dataTransfer.files);
        }
    };
    const zone = html(
        "div.drop-zone",
        { dragover: hover, dragleave: hover, drop: hover },
        box("h2", "Drop profiles here"),
        box(
            "p.faint",
            "pprof, JFR, perf script, folded stacks, V8, speedscope, NetBeans, Graal dumps, or a folder as tar",
        ),
        box("div.toolbar", service, html("button", { click: () => picker.click() }, "Choose files…"), picker),
        status,
    );
    return zone;
}
