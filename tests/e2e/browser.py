"""Drives headless Chromium over its DevTools pipe, with real mouse and key events and without any network."""

import base64
import fcntl
import json
import os
import select
import subprocess

from harness import tool

FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"]


class Browser:
    """One tab. `problems` collects uncaught exceptions and console messages; a dialog fails the test."""

    def __init__(self, folder, width=1280, height=800):
        program = tool("chromium")
        (its_input, self.commands), (self.replies, its_output) = os.pipe(), os.pipe()

        def connect():
            for number, end in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD, 5) for end in (its_input, its_output)], 3):
                os.dup2(end, number)

        self.process = subprocess.Popen([program, *FLAGS, f"--user-data-dir={folder}", "about:blank"], close_fds=False,
                                        preexec_fn=connect, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(its_input)
        os.close(its_output)
        self.unread, self.last_id, self.session, self.problems, self.has_loaded = b"", 0, {}, [], False
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Runtime.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.replies], [], [], 300)[0], "chromium does not answer"
            more = os.read(self.replies, 1 << 20)
            assert more, "chromium has ended"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        event = message.get("method")
        self.has_loaded |= event == "Page.loadEventFired"
        assert event != "Page.javascriptDialogOpening", message
        if event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
            self.problems.append(message)
        return message

    def call(self, method, **parameters):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (message := self._receive()).get("id") != self.last_id:
            pass
        assert "result" in message, message
        return message["result"]

    def open(self, path):
        self.has_loaded = False
        self.call("Page.navigate", url=path.as_uri())
        while not self.has_loaded:
            self._receive()
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(0))))")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def elements(self, selector):
        """The text and the rectangle of each element that fits."""
        return self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})].map(
            element => ({{text: element.textContent, ...element.getBoundingClientRect().toJSON()}}))""")

    def texts(self, selector):
        return [element["text"] for element in self.elements(selector)]

    def _mouse(self, kind, element, **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=element["x"] + element["width"] / 2,
                  y=element["y"] + element["height"] / 2, **more)

    def hover(self, element):
        self._mouse("mouseMoved", element)

    def click(self, element):
        for kind in ("mousePressed", "mouseReleased"):
            self._mouse(kind, element, button="left", clickCount=1)

    def press(self, *keys):
        """Each is a character, or a name such as "Escape"."""
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key if len(key) == 1 else "")
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.commands)  # It ends when its pipe does.
        try:
            self.process.wait(timeout=60)
        finally:
            self.process.kill()
            os.close(self.replies)
