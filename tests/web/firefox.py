"""Stock Firefox, which Playwright cannot drive, through WebDriver BiDi."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.web.input_helpers import TIMEOUT_MS

PREFERENCES = {
    "network.dns.disabled": True,  # Prevents telemetry requests.
    "dom.ipc.processPrelaunch.enabled": False,  # spare processes cost CPU
    "fission.autostart": False,
    "browser.newtab.preload": False,
    "layout.frame_rate": 20,
    "security.fileuri.strict_origin_policy": True,  # The default, which automation would turn off.
}


class Tab:
    def __init__(self, socket):
        self.errors = []
        self._socket, self._ids = socket, count()
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.getTree")["contexts"][0]["context"]

    def _send(self, method, **params):
        command_id = next(self._ids)
        self._socket.send(json.dumps({"id": command_id, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(2 * TIMEOUT_MS / 1000))).get("id") != command_id:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def navigate(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def wait_for(self, condition):
        """The value of a JavaScript expression, once it is true. `$` finds an element."""
        expression = f"""(async ($) => {{
            for (const start = Date.now(); Date.now() < start + {TIMEOUT_MS}; ) {{
                const value = {condition};
                if (value) return JSON.stringify(value);
                await new Promise(requestAnimationFrame);
            }}
        }})((selector) => document.querySelector(selector))"""
        answer = self._send(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True
        )
        assert answer.get("result", {}).get("type") == "string", (condition, answer, self.errors)
        return json.loads(answer["result"]["value"])

    def click(self, selector):
        """With the mouse, in the middle of the element."""
        element = f"$({json.dumps(selector)})"
        box = self.wait_for(
            f"{element} && !{element}.closest('[inert]') && "
            f"({element}.scrollIntoView({{ block: 'center' }}), {element}.getBoundingClientRect())"
        )
        position = {"x": round(box["x"] + box["width"] / 2), "y": round(box["y"] + box["height"] / 2)}
        presses = [{"type": f"pointer{kind}", "button": 0} for kind in ("Down", "Up")]
        mouse = {"type": "pointer", "id": "mouse", "actions": [{"type": "pointerMove", **position}, *presses]}
        self._send("input.performActions", context=self._context, actions=[mouse])


@contextmanager
def open_firefox_tab(program, profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines), encoding="utf-8")
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as firefox:
        try:
            url = next(actual[0] for line in firefox.stderr if (actual := re.search(r"ws://\S+", line)))
            with connect(f"{url}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            firefox.terminate()
