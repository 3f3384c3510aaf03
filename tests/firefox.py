"""The system's Firefox, driven through WebDriver BiDi. Playwright drives only its own build of it.

`FirefoxPage` implements the part of Playwright's interface that `reviewing.Reviewer` uses.
"""

import itertools
import json
import re
import shutil
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from harness import wait_until, write_file
from page_pool import CLEAR_STORAGE_ON_EXIT, VIEWPORT

_KEYS = {
    "Shift": "\ue008",
    "Control": "\ue009",
    "Alt": "\ue00a",
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Escape": "\ue00c",
    "Space": " ",
    "End": "\ue010",
    "Home": "\ue011",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}
# Features that start processes or do background work, and that no test uses.
_DISABLED_PREFERENCES = [
    "browser.newtab.preload",
    "browser.newtabpage.enabled",
    "browser.ml.enable",
    "browser.translations.enable",
    "dom.ipc.processPrelaunch.enabled",
    "extensions.webextensions.remote",
    "fission.autostart",
    "network.process.enabled",
]


@contextmanager
def start_firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "The tests need Firefox. `make browser` installs it on Debian."
    write_file(profile / "user.js", "".join(f'user_pref("{name}", false);\n' for name in _DISABLED_PREFERENCES))
    log = write_file(profile / "log", "")
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            address = wait_until(lambda: re.search(r"ws://\S+", log.read_text()))[0]
            with connect(f"{address}/session", max_size=None, ping_interval=None, proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


class Firefox:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count(1)
        self.errors = []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **params):
        id = next(self._ids)
        self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(120))).get("id") != id:
            # Firefox logs an error for one of brat's fonts.
            if reply["params"].get("level") == "error" and "downloadable font" not in reply["params"]["text"]:
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]


class FirefoxPage:
    """A window that tests share, since opening one costs as much CPU as a test."""

    def __init__(self, firefox):
        self._firefox, self.errors = firefox, firefox.errors
        self._id = firefox.send("browsingContext.create", type="window")["context"]
        self.context, self.mouse, self.keyboard = self, _Mouse(self), _Keyboard(self)
        self.set_viewport_size(VIEWPORT)

    def set_viewport_size(self, size):
        self.send("browsingContext.setViewport", viewport=size)

    def send(self, method, **params):
        return self._firefox.send(method, context=self._id, **params)

    def reset(self):
        """Release keys and buttons, clear cookies and the current origin's storage, and leave the page."""
        self.send("input.releaseActions")
        self.evaluate(CLEAR_STORAGE_ON_EXIT)
        self.goto("about:blank")
        self._firefox.send("storage.deleteCookies")
        self.set_viewport_size(VIEWPORT)
        self.errors.clear()

    def add_cookies(self, cookies):
        for cookie in cookies:
            bidi_cookie = {
                "name": cookie["name"],
                "value": {"type": "string", "value": cookie["value"]},
                "domain": "127.0.0.1",
            }
            self._firefox.send("storage.setCookie", cookie=bidi_cookie)

    def add_init_script(self, script):
        self._firefox.send("script.addPreloadScript", functionDeclaration=f"() => {{{script}}}", contexts=[self._id])

    def goto(self, url):
        self.send("browsingContext.navigate", url=url, wait="complete")

    def evaluate(self, function, arg=None):
        expression = f"(async () => JSON.stringify(await ({function})({json.dumps(arg)})))()"
        reply = self._firefox.send(
            "script.evaluate", expression=expression, target={"context": self._id}, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"].get("value", "null"))

    def wait_for_function(self, function, arg=None):
        wait_until(lambda: self.evaluate(function, arg), 60)


class _Mouse:
    def __init__(self, page):
        self._page = page

    def move(self, x, y, steps=1):
        self._send_actions({"type": "pointerMove", "x": round(x), "y": round(y), "duration": 20 * (steps - 1)})

    def down(self):
        self._send_actions({"type": "pointerDown", "button": 0})

    def up(self):
        self._send_actions({"type": "pointerUp", "button": 0})

    def click(self, x, y, click_count=1):
        self.move(x, y)
        self._send_actions(*[{"type": type, "button": 0} for type in ("pointerDown", "pointerUp")] * click_count)

    def _send_actions(self, *actions):
        self._page.send("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])


class _Keyboard:
    def __init__(self, page):
        self._page = page

    def down(self, key):
        self._send_actions([("keyDown", key)])

    def up(self, key):
        self._send_actions([("keyUp", key)])

    def press(self, chord):
        keys = chord.split("+")
        self._send_actions([*(("keyDown", key) for key in keys), *(("keyUp", key) for key in reversed(keys))])

    def _send_actions(self, steps):
        actions = [{"type": type, "value": _KEYS.get(key, key)} for type, key in steps]
        self._page.send("input.performActions", actions=[{"type": "key", "id": "keys", "actions": actions}])
