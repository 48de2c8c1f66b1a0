// Lends Playwright to browser.py. Each line of input is [method, ...arguments] for the one page, and gets one line of
// output: the result or the error, and what the page has complained of since the last.
"use strict";

const readline = require("readline");
const { chromium } = require("playwright-core");

const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const PATIENCE = 60000;

/** Methods whose results are no JSON, or that take two steps at once. */
const OWN_METHODS = {
    goto: async (page, url, options) => void await page.goto(url, options),
    goBack: async (page) => void await page.goBack(),
    reload: async (page) => void await page.reload(),
    screenshot: async (page, options) => void await page.screenshot(options),
    download: async (page, selector, path) => {
        const [download] = await Promise.all([page.waitForEvent("download"), page.click(selector)]);
        await download.saveAs(path);
    },
    drop: async (page, x, y, files) => {
        const session = await page.context().newCDPSession(page);
        for (const type of ["dragEnter", "dragOver", "drop"]) {
            const data = { items: [], files, dragOperationsMask: 1 };
            await session.send("Input.dispatchDragEvent", { type, x, y, data });
        }
        await session.detach();
    },
};

function call(page, method, parameters) {
    if (method in OWN_METHODS) {
        return OWN_METHODS[method](page, ...parameters);
    }
    const [first, second] = method.split(".");
    return second ? page[first][second](...parameters) : page[first](...parameters);
}

async function main() {
    const browser = await chromium.launch({ executablePath: process.argv[2], args: FLAGS, timeout: PATIENCE });
    const page = await browser.newPage();
    const problems = [];
    page.setDefaultTimeout(PATIENCE);
    page.on("pageerror", (error) => problems.push(error.stack || String(error)));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("dialog", (dialog) => problems.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());

    for await (const line of readline.createInterface({ input: process.stdin })) {
        const [method, ...parameters] = JSON.parse(line);
        const answer = await call(page, method, parameters)
            .then((result) => ({ result }), (error) => ({ error: error.message }));
        console.log(JSON.stringify({ ...answer, problems: problems.splice(0) }));
    }
    await browser.close();
}

main();
