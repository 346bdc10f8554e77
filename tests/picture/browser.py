"""Headless Chromium, driven through the DevTools protocol on a pair of pipes."""
import base64
import json
import os
import subprocess
import tempfile
from pathlib import Path

FLAGS = ["--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic",
         "--no-first-run", "--disable-background-networking", "--disable-component-update",
         "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]


class Browser:
    def __enter__(self):
        self.profile = tempfile.TemporaryDirectory(dir=".", ignore_cleanup_errors=True)
        flags = FLAGS + [f"--user-data-dir={self.profile.name}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        apart = {"HOME": os.path.abspath(self.profile.name),
                 "DBUS_SYSTEM_BUS_ADDRESS": "disabled:", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
        # The protocol is spoken on descriptors 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >chromium.out 2>&1', "-", *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | apart)
        self.unread, self.serial, self.session, self.events = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1440, 900)
        return self

    def __exit__(self, *exception):
        self.process.stdin.close()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            chunk = self.process.stdout.read1()
            assert chunk, Path("chromium.out").read_text()
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def open(self, path):
        self.events = []
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.settle()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def settle(self):
        """Waits until pending events have been handled and a frame has been drawn."""
        self.evaluate("new Promise((done) => setTimeout(() => "
                      "requestAnimationFrame(() => requestAnimationFrame(done))))")

    def each(self, selector, expression="e.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             f".map((e) => {expression})")

    def click(self, selector):
        box = self.evaluate(f"{{ const e = document.querySelector({json.dumps(selector)});"
                            "e.scrollIntoView({ block: 'nearest', inline: 'nearest' });"
                            "e.getBoundingClientRect().toJSON() }")
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def mouse(self, kind, x, y):
        self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, x=x, y=y,
                  buttons=int(kind != "mouseReleased"))

    def click_at(self, x, y):
        self.mouse("mousePressed", x, y)
        self.mouse("mouseReleased", x, y)
        self.settle()

    def drag(self, x, y, right, down):
        self.mouse("mousePressed", x, y)
        for share in (0.5, 1):
            self.mouse("mouseMoved", x + right * share, y + down * share)
        self.mouse("mouseReleased", x + right, y + down)
        self.settle()

    def can_see(self, selector):
        """Whether there is such an element, and a click on the middle of each would hit it."""
        return all(self.each(selector, "{ const r = e.getBoundingClientRect();"
                             "const hit = document.elementFromPoint(r.x + r.width / 2,"
                             "r.y + r.height / 2); return e.parentNode.contains(hit); }")
                   or [False])

    def type(self, selector, text):
        self.each(selector, "(e.focus(), e.select())")
        self.call("Input.insertText", text=text)
        self.settle()

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)
        self.settle()

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
