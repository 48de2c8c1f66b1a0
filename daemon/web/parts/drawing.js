// A drawing by Graphviz, with pan and zoom. It holds text from profiles, so it is rebuilt from shapes and text alone.
import { box, html, isCommand, onResize, svg } from "../dom.js";

const SHAPES = new Set(["g", "path", "polygon", "polyline", "ellipse", "text", "title"]);
const ATTRIBUTES = new Set([
    "class",
    "transform",
    "d",
    "points",
    "cx",
    "cy",
    "rx",
    "ry",
    "x",
    "y",
    "fill",
    "stroke",
    "stroke-width",
    "stroke-dasharray",
    "text-anchor",
    "font-size",
    "font-weight",
]);
const ZOOM_STEP = 1.3;
const PAN_STEP = 60;
const LEGIBLE_SCALE = 0.8;
const CLICK_SLACK = 4;

/**
 * A link becomes a group with a tooltip. The name that Graphviz gave a group goes to its data-name.
 * @param {Element} original
 * @returns {SVGElement}
 */
function copyShape(original) {
    const copy = svg(original.localName === "a" ? "g" : original.localName);
    for (const { name, value } of original.attributes) {
        if (ATTRIBUTES.has(name)) {
            copy.setAttribute(name, value);
        } else if (name === "xlink:title") {
            copy.append(svg("title", {}, value));
        }
    }
    for (const child of original.children) {
        if (child.localName === "title") {
            copy.dataset.name = child.textContent || "";
        } else if (child.localName === "a" || SHAPES.has(child.localName)) {
            copy.append(copyShape(child));
        }
    }
    if (original.localName === "text") {
        copy.textContent = original.textContent;
    }
    return copy;
}

export class Drawing {
    /**
     * @param {string} text Graphviz's SVG.
     * @param {(node: SVGElement) => void} pick After a click on a node.
     */
    constructor(text, pick) {
        const root = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
        const shapes = [...root.children].filter(({ localName }) => localName === "g").map(copyShape);
        this.layer = /** @type {SVGGElement} */ (svg("g", {}, ...shapes));
        // The paper and the caption.
        this.layer.querySelectorAll(".graph > :not(g)").forEach((shape) => shape.remove());
        this.x = 0;
        this.y = 0;
        this.scale = 0;
        this.pick = pick;
        this.canvas = svg(
            "svg",
            {
                "tabindex": 0,
                "role": "img",
                "aria-label": "Drawing",
                "wheel": (event) => this.wheel(event),
                "pointerdown": (event) => this.drag(event),
                "keydown": (event) => this.press(event),
            },
            this.layer,
        );
        this.element = box(
            "div.drawing",
            this.canvas,
            box(
                "div.segments",
                html("button", { "aria-label": "Zoom in", "click": () => this.zoom(ZOOM_STEP) }, "+"),
                html("button", { "aria-label": "Zoom out", "click": () => this.zoom(1 / ZOOM_STEP) }, "−"),
                html("button", { click: () => this.fit() }, "Fit"),
            ),
        );
        onResize(this.element, () => this.scale || this.start());
    }

    get nodes() {
        return /** @type {SVGElement[]} */ ([...this.layer.querySelectorAll(".node")]);
    }

    /** @param {number} least The smallest scale, at which a large drawing shows its top. */
    fit(least = 0) {
        const { clientWidth, clientHeight } = this.element;
        const { x, y, width, height } = this.layer.getBBox();
        this.scale = Math.max(least, Math.min(clientWidth / width, clientHeight / height, 1.3) * 0.94);
        this.x = (clientWidth - width * this.scale) / 2 - x * this.scale;
        this.y = Math.max(12, (clientHeight - height * this.scale) / 2) - y * this.scale;
        this.pan(0, 0);
    }

    start() {
        this.fit(LEGIBLE_SCALE);
        const [topmost] = this.nodes.sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top);
        const anchor = this.layer.querySelector(".picked") || topmost;
        if (anchor && this.scale === LEGIBLE_SCALE) {
            const { y } = this;
            this.reveal(anchor, true);
            this.pan(0, Math.min(y - this.y, 0));
        }
    }

    /**
     * Brings a node to the middle, if it is out of sight.
     * @param {Element} node
     */
    reveal(node, always = false) {
        const frame = this.element.getBoundingClientRect();
        const { left, right, top, bottom } = node.getBoundingClientRect();
        if (always || left < frame.left || right > frame.right || top < frame.top || bottom > frame.bottom) {
            this.pan((frame.left + frame.right - left - right) / 2, (frame.top + frame.bottom - top - bottom) / 2);
        }
    }

    /** @param {(node: SVGElement) => boolean} isPicked */
    mark(isPicked) {
        for (const node of this.nodes) {
            const was = node.classList.contains("picked");
            if (node.classList.toggle("picked", isPicked(node)) && !was && this.scale) {
                this.reveal(node);
            }
        }
    }

    /**
     * @param {number} right
     * @param {number} down
     */
    pan(right, down) {
        this.x += right;
        this.y += down;
        this.layer.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
    }

    /** @param {number} wanted A factor; the point at x and y stays where it is. */
    zoom(wanted, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
        const factor = Math.max(0.01, Math.min(this.scale * wanted, 8)) / this.scale;
        this.scale *= factor;
        this.pan((x - this.x) * (1 - factor), (y - this.y) * (1 - factor));
    }

    /** @param {WheelEvent} event */
    wheel(event) {
        const { left, top } = this.element.getBoundingClientRect();
        const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
        this.zoom(ZOOM_STEP ** (-pixels / 100), event.clientX - left, event.clientY - top);
        event.preventDefault();
    }

    /** @param {PointerEvent} start */
    drag(start) {
        if (start.button !== 0) {
            return;
        }
        const node = /** @type {Element} */ (start.target).closest(".node");
        let last = start;
        this.canvas.setPointerCapture(start.pointerId);
        this.canvas.onpointermove = (event) => {
            this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
            last = event;
        };
        this.canvas.onpointerup = this.canvas.onpointercancel = () => {
            this.canvas.onpointermove = this.canvas.onpointerup = null;
            if (node instanceof SVGElement && Math.hypot(last.x - start.x, last.y - start.y) < CLICK_SLACK) {
                this.pick(node);
            }
        };
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        /** @type {Record<string, () => void>} */
        const actions = {
            "ArrowLeft": () => this.pan(PAN_STEP, 0),
            "ArrowRight": () => this.pan(-PAN_STEP, 0),
            "ArrowUp": () => this.pan(0, PAN_STEP),
            "ArrowDown": () => this.pan(0, -PAN_STEP),
            "+": () => this.zoom(ZOOM_STEP),
            "=": () => this.zoom(ZOOM_STEP),
            "-": () => this.zoom(1 / ZOOM_STEP),
            "0": () => this.fit(),
        };
        if (event.key in actions && isCommand(event)) {
            actions[event.key]();
            event.preventDefault();
        }
    }
}
