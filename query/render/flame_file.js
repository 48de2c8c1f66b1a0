// Starts the viewer in a file that `profdb flame` wrote. In an SVG file it takes the place of the still picture.
/* global FlameViewer */
"use strict";

function flameContainer() {
    const picture = document.getElementById("flame-picture");
    if (!picture) {
        return document.body;
    }
    const svg = document.documentElement;
    const container = document.createElementNS("http://www.w3.org/2000/svg", "foreignObject");
    for (const element of [svg, container]) {
        element.setAttribute("width", "100%");
        element.setAttribute("height", "100%");
    }
    svg.removeAttribute("viewBox");
    picture.replaceWith(container);
    return container;
}

function flameStart() {
    const data = /** @type {Element} */ (document.getElementById("flame-data"));
    const viewer = new FlameViewer(flameContainer(), JSON.parse(data.textContent || ""));
    document.addEventListener("keydown", (event) => viewer.press(event));
}

flameStart();
