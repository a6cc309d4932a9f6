"""Headless Firefox, driven over its Marionette protocol."""

import json
import socket
import subprocess
import time

from support.browser import PATIENCE_S, Page, find_browser


class Firefox(Page):
    def __init__(self, profile):
        (profile / "user.js").write_text('user_pref("marionette.port", 0);\n')  # any free one
        command = [find_browser("firefox", "firefox-esr"), "--headless", "--marionette", "--profile", profile]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        port, deadline = profile / "MarionetteActivePort", time.monotonic() + PATIENCE_S
        while not (port.exists() and port.read_text()):
            assert time.monotonic() < deadline, "Firefox does not start"
            time.sleep(0.1)
        self.socket = socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE_S)
        self.stream = self.socket.makefile("rb")
        self._receive()
        self.call("NewSession")

    def _receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **params):
        request = json.dumps([0, 1, f"WebDriver:{command}", params]).encode()
        self.socket.sendall(b"%d:%s" % (len(request), request))
        *_, error, result = self._receive()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    def run(self, script):
        return self.call("ExecuteScript", script=f"return window.eval({json.dumps(script)})", args=[])

    def open(self, path):
        self.call("Navigate", url=path.as_uri())
        self.settle()

    def back(self):
        self.call("Back")
        self.settle()

    def move_mouse(self, x, y):
        move = {"type": "pointerMove", "x": round(x), "y": round(y)}
        self.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [move]}])

    def print(self):
        return self.call("Print", background=True)

    def close(self):
        self.stream.close()
        self.socket.close()
        self.process.terminate()
        self.process.wait(PATIENCE_S)
