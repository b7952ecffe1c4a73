# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Drives a headless Chromium through its DevTools pipe, which needs neither driver nor port."""
import base64
import json
import os
import pathlib
import select
import shutil
import subprocess
import tempfile

FLAGS = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
         "--disable-component-update --disable-sync --disable-dev-shm-usage "
         "--remote-debugging-pipe").split()
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "End": 35, "Home": 36, "ArrowLeft": 37,
             "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
SHIFT = 8


class Browser:
    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        assert program, "install chromium, or name it in CHROMIUM"
        flags = [*FLAGS, f"--user-data-dir={self.folder.name}",
                 "--host-resolver-rules=MAP * ~NOTFOUND"] + ["--no-sandbox"] * (os.geteuid() == 0)
        # It reads descriptor 3 and writes descriptor 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0,
            env={**os.environ, "HOME": self.folder.name})
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.terminate()
        self.process.communicate()
        self.folder.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium hangs"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium ended"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        # A page stands still while its dialog is open. complaints() will report it.
        if self.events[-1].get("method") == "Page.javascriptDialogOpening":
            self.send("Page.handleJavaScriptDialog", accept=False)
        return self.events[-1]

    def send(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        return self.calls

    def call(self, method, **params):
        number = self.send(method, **params)
        while (answer := self.receive()).get("id") != number:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def complaints(self):
        """Exceptions, breaches of the security policy, dialogs, and requests but for the page."""
        return (self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded") +
                self.seen("Page.javascriptDialogOpening") +
                self.seen("Network.requestWillBeSent")[1:])

    def open(self, path, fragment="", scheme="light", size=(1400, 900)):
        self.call("Emulation.setDeviceMetricsOverride", width=size[0], height=size[1],
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        for url in ("about:blank", pathlib.Path(path).resolve().as_uri() + fragment):
            self.events.clear()
            self.call("Page.navigate", url=url)
            while not self.seen("Page.loadEventFired"):
                self.receive()

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="node.textContent"):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          f".map(node => {expression})")

    def painted(self):
        """Waits for the next frame to be drawn, and gives the seconds since the page was opened."""
        return self.value("new Promise(done => requestAnimationFrame(() => "
                          "setTimeout(() => done(performance.now() / 1000))))")

    def press(self, *keys, modifiers=0):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0), modifiers=modifiers)

    def drag(self, selector, start, end):
        """From one share of an element's width to another."""
        box = self.each(selector, "(node.scrollIntoView({block: 'center'}), "
                                  "node.getBoundingClientRect().toJSON())")[0]
        for kind, share in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + share * box["width"], y=box["y"] + box["height"] / 2)
        self.painted()

    def click(self, selector):
        self.drag(selector, 0.5, 0.5)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
