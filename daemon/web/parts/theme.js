// Light or dark: as the system is, until the user chooses the other.
import { html } from "../dom.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function systemTheme() {
    return systemIsDark.matches ? "dark" : "light";
}

export function applyTheme() {
    document.documentElement.dataset.theme = localStorage.getItem("theme") || systemTheme();
}

function switchTheme() {
    const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    localStorage.setItem("theme", other === systemTheme() ? "" : other);
    applyTheme();
}

export function themeButton() {
    return html("button", { "aria-label": "Light or dark", "title": "Light or dark", "click": switchTheme }, "◐");
}

systemIsDark.addEventListener("change", applyTheme);
