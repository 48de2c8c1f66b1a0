"""Headless Chromium, driven by Playwright with real mouse and key events, and with no network but loopback."""

import json
import subprocess
from pathlib import Path

from harness import environment, node_modules, tool

# The web page marks what it is waiting for. Two frames later, that is laid out and drawn.
SETTLED = """(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const isBusy = () => document.querySelector("[aria-busy=true]") && !document.querySelector("dialog");
    for (let calm = 0; calm < 3; await frame()) {
        calm = isBusy() ? 0 : calm + 1;
    }
})()"""


class Browser:
    """One tab. `problems` collects uncaught exceptions, errors on the console and dialogs."""

    def __init__(self, width=1280, height=800):
        command = [tool("node"), Path(__file__).with_name("browser_driver.js"), tool("chromium")]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                        env=environment(NODE_PATH=str(node_modules("playwright-core"))))
        self.problems, self.visits = [], 0
        self.resize(width, height)

    def call(self, method, *arguments):
        """A method of Playwright's Page, such as "click" or "mouse.move"."""
        print(json.dumps([method, *arguments], default=str), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, "the browser has ended"
        answer = json.loads(line)
        self.problems += answer["problems"]
        assert "error" not in answer, f"{answer['error']}\n{self.problems}"
        return answer.get("result")

    def do(self, method, *arguments):
        """The same, and then waits until the page has nothing left to load."""
        self.call(method, *arguments)
        self.evaluate(SETTLED)

    def resize(self, width, height):
        self.call("setViewportSize", {"width": width, "height": height})

    def open(self, place):
        """Loads a file or a URL afresh. Without a query of its own, a new fragment would load nothing."""
        self.visits += 1
        self.do("goto", place.as_uri() if isinstance(place, Path) else place.replace("#", f"?{self.visits}#", 1))

    def evaluate(self, expression):
        return self.call("evaluate", expression)

    def elements(self, selector):
        """The text and the rectangle of each element that fits."""
        return self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})].map(
            element => ({{text: element.textContent, ...element.getBoundingClientRect().toJSON()}}))""")

    def texts(self, selector):
        return [element["text"] for element in self.elements(selector)]

    def hover(self, element):
        self.call("mouse.move", *middle(element))

    def click(self, target):
        """One of `elements`, or a selector of Playwright's."""
        if isinstance(target, str):
            self.do("click", target)
        else:
            self.do("mouse.click", *middle(target))

    def drag(self, start, end):
        self.call("mouse.move", *start)
        self.call("mouse.down")
        self.call("mouse.move", *end)
        self.do("mouse.up")

    def drop(self, selector, *paths):
        """As from a file manager."""
        self.do("drop", *middle(self.elements(selector)[0]), paths)

    def press(self, *keys):
        """Each is a character, or a name such as "Escape"."""
        for key in keys:
            self.call("keyboard.press", key)
        self.evaluate(SETTLED)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=120)  # It ends when its input does.
        finally:
            self.process.kill()


def middle(element):
    return element["x"] + element["width"] / 2, element["y"] + element["height"] / 2
