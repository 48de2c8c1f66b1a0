// The front page: the services, what the daemon's rules have found, and the ways to send a profile.
/* global flameMatcher */
import { box, html } from "../dom.js";
import { countText, growthText, isTime, pointText, timeText } from "../format.js";
import { loadMetrics, metricName } from "../parts/chooser.js";
import { searchField } from "../parts/controls.js";
import { nullIfNotFound } from "../parts/slot.js";
import { loadBars, spanOf } from "../parts/timeline.js";
import { dropZone } from "../parts/upload.js";
import { serviceSource } from "../selector.js";
import { get, href } from "../state.js";

/** @typedef {import("../parts/slot.js").Job} Job */

const MOST_SERVICES = 24;
const MOST_FINDINGS = 5;
const SPARK_BARS = 60;

/**
 * @param {Job} job
 * @param {string} source
 */
async function serviceFacts(job, source) {
    const { metrics, chosen } = await loadMetrics(job, [source]);
    if (!chosen) {
        return box("p.faint", "No metrics");
    }
    const bars =
        chosen.first !== chosen.last &&
        (await loadBars(job, { source, metric: metricName(chosen) }, spanOf(chosen), SPARK_BARS));
    const defaults = metrics.filter((metric) => metric.default);
    const names = new Set(defaults.map(({ name }) => name));
    const profiles = [...new Map(defaults.map((metric) => [metric.kind, metric.profiles])).values()].reduce(
        (sum, count) => sum + count,
    );
    return box(
        "div.fill",
        box("div.pills", ...[...names].map((name) => box("span.kind", name))),
        bars ? bars.element : box("div.bars"),
        box("p.faint", `${countText(profiles, "profile")} · last ${timeText(chosen.last).slice(0, 16)}`),
    );
}

/**
 * @param {Job} job
 * @param {string[]} services
 */
async function serviceCards(job, services) {
    const found = services.filter(flameMatcher(get("search")));
    if (found.length > MOST_SERVICES) {
        job.notes.add(`These are ${MOST_SERVICES} of ${found.length} services. Search for the others.`);
    }
    return box(
        "div.services",
        ...found.slice(0, MOST_SERVICES).map((service) => {
            const source = serviceSource(service);
            return html(
                "a.card.service",
                { href: href({ source }, {}) },
                box("h2", service),
                job.slot(
                    "div.fill",
                    () => "",
                    (inner) => serviceFacts(inner, source),
                ),
            );
        }),
    );
}

/** @param {Answers["findings"]["findings"]} findings */
function findingList(findings) {
    return box(
        "section",
        box("h1", "Recent findings"),
        box(
            "div.card.recent",
            ...findings.map((finding) => {
                const { verdict, name, source, metric, at, base_value, value } = finding;
                return html(
                    "a",
                    { href: href({ view: isTime(at) ? "history" : "regressions", source, metric, fn: name }, {}) },
                    box(`span.verdict.${verdict}`, verdict),
                    box("b", name),
                    box("span.faint", `${source} · since ${pointText(at)}`),
                    box("span.sums", growthText(base_value, value)),
                );
            }),
        ),
    );
}

function firstSteps() {
    const address = new URL(".", location.href).href.replace(/\/$/, "");
    const ways = [
        ["From the command line", `profdb --server ${address} ingest cpu.pb.gz --label service_name=shop`],
        ["With curl", `curl --data-binary @cpu.pb.gz '${address}/api/v1/profiles?label=service_name%3Dshop'`],
        ["From a Go server, continuously", "profdb serve --scrape 'http://localhost:6060{service_name=\"shop\"}'"],
        ["From a Pyroscope agent", `PYROSCOPE_SERVER_ADDRESS=${address}`],
    ];
    return box(
        "section",
        box("h1", "Send your first profile"),
        box("div.card.ways", ...ways.flatMap(([title, command]) => [box("h3", title), box("pre", command)])),
    );
}

/**
 * @param {Job} job
 * @param {boolean} canStore
 */
async function render(job, canStore) {
    const [labels, found, dumps] = await Promise.all([
        job.ask("labels", {}, { quiet: true }).catch(nullIfNotFound),
        job.ask("findings", { last: MOST_FINDINGS }, { quiet: true }).catch(nullIfNotFound),
        job.ask("ir/ls", { last: 1, limit: 1 }, { quiet: true }).catch(nullIfNotFound),
    ]);
    const services = (labels ? labels.labels : []).flatMap(({ name, values }) =>
        name === "service_name" ? values : [],
    );
    const hasDumps = dumps && dumps.graphs.length > 0;
    const heading = box(
        "div.toolbar",
        box("h1.summary", "Services"),
        hasDumps && html("a", { href: href({ view: "compiler" }, {}) }, "Compiler graphs"),
        searchField(job, "Search services"),
    );
    return box(
        "div.cards.home",
        services.length === 0 && !hasDumps
            ? firstSteps()
            : box(
                "section",
                heading,
                job.slot(
                    "div",
                    () => get("search"),
                    (inner) => serviceCards(inner, services),
                ),
            ),
        found && found.findings.length > 0 && findingList(found.findings),
        canStore && dropZone(),
    );
}

/**
 * @param {boolean} canStore
 * @returns {import("../main.js").View}
 */
export function homeView(canStore) {
    return { name: "home", title: "", render: (job) => render(job, canStore) };
}
