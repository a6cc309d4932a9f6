"""Headless Chromium, driven over its DevTools pipe."""

import json
import os
import select
import shutil
import subprocess

import pytest

PATIENCE_S = 120  # only a failing test waits this long
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1280,1000"
)


def find_browser(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"no {names[0]} on PATH, so the page is not tested in it"
        )
    return found


class Page:
    """What any browser can do that has `run`."""

    def settle(self):
        self.run("""(async () => {
            await new Promise((done) => setTimeout(done, 30));
            for (let tries = 0; tries < 6000 && document.querySelector("[aria-busy=true]"); tries++)
                await new Promise((done) => setTimeout(done, 10));
        })()""")

    def text(self, selector):
        return self.run(f"document.querySelector({json.dumps(selector)}).innerText")

    def choose(self, select_id, label):
        """Pick the first option whose text begins with `label`."""
        self.run(f"""{{
            const select = document.getElementById({json.dumps(select_id)});
            select.value = [...select.options].find((o) => o.text.startsWith({json.dumps(label)})).value;
            select.dispatchEvent(new Event("change", {{bubbles: true}}));
        }}""")
        self.settle()


class Browser(Page):
    def __init__(self, profile):
        flags = [
            *FLAGS.split(),
            f"--user-data-dir={profile}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = [
            "sh",
            "-c",
            'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1',
            "sh",
            find_browser("chromium", "chromium-browser", "google-chrome"),
            *flags,
        ]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium does not answer"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium has quit"
            self.unread += chunk
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self._receive()).get("id") != self.calls:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    @property
    def faults(self):
        """Uncaught exceptions, dialogs, and whatever the browser refused or failed to load."""
        errors = [params for params in self.seen("Log.entryAdded") if params["entry"]["level"] == "error"]
        return errors + self.seen("Runtime.exceptionThrown") + self.seen("Page.javascriptDialogOpening")

    def run(self, script):
        answer = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, path, afresh=True):
        if afresh:  # or it may be a reload, which keeps the switches
            self.call("Page.navigate", url="about:blank")
            self.run("document.readyState")
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not (
            self.seen("Page.loadEventFired")
            and self.run("document.readyState") == "complete"
            and self.run("location.protocol") == "file:"
        ):
            self._receive()
        self.settle()

    def back(self):
        entries = self.call("Page.getNavigationHistory")
        self.events.clear()
        self.call(
            "Page.navigateToHistoryEntry", entryId=entries["entries"][entries["currentIndex"] - 1]["id"]
        )
        while not self.seen("Page.frameNavigated"):
            self._receive()
        while self.run("document.readyState") != "complete":
            pass
        self.settle()

    def move_mouse(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def print(self):
        return self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"]

    def close(self):
        self.process.stdin.close()  # Chromium quits when its pipe closes
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            self.process.stdout.close()
