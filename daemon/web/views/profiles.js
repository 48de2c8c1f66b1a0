// The single profiles of the selection. Each leads to its own flame graph, or to its difference from the selection.
import { box, html } from "../dom.js";
import { countText, timeText, valueText } from "../format.js";
import { loadMetrics } from "../parts/chooser.js";
import { toolbar } from "../parts/controls.js";
import { Grid, shareCell, sortRows } from "../parts/grid.js";
import { hottest } from "../parts/listing.js";
import { viewHref } from "../selection.js";
import { get, getAll, pick, visit } from "../state.js";

const MOST_PROFILES = 5000;

/** @param {Profile} profile */
function sourceOf({ id, path }) {
    return id === null ? path || "" : `@${id}`;
}

/** @param {Profile} profile */
function aloneHref(profile, changes = {}) {
    return viewHref("flame", { source: sourceOf(profile), from: "", to: "", ...changes });
}

/** @param {import("../parts/slot.js").Job} job */
async function render(job) {
    const [{ profiles }, { chosen }] = await Promise.all([
        job.ask("ls", { ...pick(["source", "from", "to"]), limit: MOST_PROFILES }),
        loadMetrics(job, getAll("source")),
    ]);
    /** @type {(profile: Profile) => Profile["metrics"][0] | undefined} */
    const measured = ({ metrics }) => metrics.find(({ name }) => chosen && name === chosen.name);
    /** @type {(profile: Profile) => number} */
    const total = (profile) => (measured(profile) || { total: 0 }).total;
    const largest = hottest(profiles.map(total));
    const first = profiles.length > 1 ? profiles[0].labels : {};
    const common = Object.keys(first).filter((name) => profiles.every(({ labels }) => labels[name] === first[name]));
    const asBase = { "base": getAll("source"), "base-from": get("from"), "base-to": get("to") };
    /** @type {import("../parts/grid.js").Column<Profile>[]} */
    const columns = [
        {
            title: "Profile",
            cell: (profile) =>
                box(
                    "div.pills",
                    html("a", { href: aloneHref(profile) }, sourceOf(profile)),
                    ...Object.entries(profile.labels)
                        .filter(([name]) => !common.includes(name))
                        .map(([name, value]) => html("span.kind", { title: name }, value)),
                ),
        },
        { title: "Time (UTC)", width: 170, order: ({ time }) => Date.parse(time), cell: ({ time }) => timeText(time) },
        {
            title: chosen ? chosen.name : "Total",
            width: 170,
            narrow: 90,
            order: total,
            cell: (profile) => {
                const metric = measured(profile);
                return (
                    metric && shareCell(valueText(metric.total, metric.unit), metric.total / largest, { detail: "" })
                );
            },
        },
        {
            title: "Duration",
            width: 100,
            order: ({ duration }) => duration,
            cell: ({ duration }) => duration > 0 && valueText(duration, "ns"),
        },
        {
            title: "",
            width: 100,
            cell: (profile) =>
                profiles.length > 1 &&
                html(
                    "a",
                    { href: aloneHref(profile, asBase), title: "Compare it with all of the selection" },
                    "Compare",
                ),
        },
    ];
    sortRows(profiles, columns, "Time (UTC)");
    const grid = new Grid("Profiles", columns, { open: (profile) => visit(aloneHref(profile)) });
    grid.show(profiles);
    const count = `${profiles.length === MOST_PROFILES ? "The newest " : ""}${countText(profiles.length, "profile")}`;
    return box("div.fill", toolbar(box("span.summary", box("b", count))), grid.element);
}

/** @type {import("../main.js").View} */
export const profilesView = { name: "profiles", title: "Profiles", render };
