// The drop zone, which stores files as `profdb ingest` does and then shows them.
import { ApiError, forgetAnswers, send } from "../api.js";
import { box, html, input } from "../dom.js";
import { countText } from "../format.js";
import { href, visit } from "../state.js";

/**
 * @param {File[]} files
 * @param {string} service
 * @param {HTMLElement} status
 */
async function upload(files, service, status) {
    const total = {
        stored: 0,
        duplicates: 0,
        ids: /** @type {number[]} */ ([]),
        problems: /** @type {string[]} */ ([]),
    };
    for (const file of files) {
        status.replaceChildren(`Sending ${file.name}…`);
        // An archive names its own files.
        const values = {
            path: !/\.(tar|tgz|tar\.gz)$/.test(file.name) && file.name,
            label: service && `service_name=${service}`,
        };
        try {
            /** @type {IngestAnswer} */
            const answer = await (await send("profiles", values, { body: file })).json();
            total.stored += answer.stored;
            total.duplicates += answer.duplicates;
            total.ids.push(...answer.ids);
        } catch (error) {
            if (!(error instanceof ApiError)) {
                throw error;
            }
            total.problems.push(error.message);
        }
    }
    forgetAnswers();
    const source = total.ids.map((id) => `@${id}`);
    const shown = href(source.length > 0 ? { source } : { view: "compiler" }, {});
    if (total.stored > 0 && total.problems.length === 0) {
        visit(shown);
        return;
    }
    status.replaceChildren(
        box(
            "p",
            `${countText(total.stored, "input")} stored, ${total.duplicates} there already. `,
            total.stored > 0 && html("a", { href: shown }, "Show"),
        ),
        ...total.problems.map((text) => box("p.warning", text)),
    );
}

export function dropZone() {
    const status = html("div", { role: "status" });
    const service = input("Service", { placeholder: "Service name (optional)" });
    /** @type {(files: FileList | null) => Promise<void>} */
    const take = async (files) => {
        zone.setAttribute("aria-busy", "true");
        await upload([...(files || [])], service.value.trim(), status).finally(() => zone.removeAttribute("aria-busy"));
    };
    const picker = input("Files", { type: "file", multiple: true, hidden: true, change: () => take(picker.files) });
    /** @type {(event: DragEvent) => void} */
    const hover = (event) => {
        event.preventDefault();
        zone.classList.toggle("hovered", event.type === "dragover");
        if (event.type === "drop" && event.dataTransfer) {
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
