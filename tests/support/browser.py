"""Controls headless Chromium through the DevTools protocol, over a pipe."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

_EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome")
OFFLINE_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
)
_CHROMIUM_FLAGS = (*OFFLINE_FLAGS, "--headless", "--no-sandbox", "--disable-dev-shm-usage", "--remote-debugging-pipe")
_ERROR_EVENTS = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")


class Browser:
    """One browser tab.

    Attributes:
        errors: The exceptions, console messages and log entries of the current page.
        requested_urls: The URLs that the current page requested.
    """

    def __init__(self, process):
        self._process, self._session, self._command_id, self._buffer = process, {}, 0, b""
        self.errors, self.requested_urls = [], []
        target_id = self._send_command("Target.createTarget", url="about:blank")["targetId"]
        self._session = self._send_command("Target.attachToTarget", targetId=target_id, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self._send_command(f"{domain}.enable")

    def open_page(self, path, width=1200):
        """Load the file at `path` in a viewport of `width` pixels, and wait for its load event."""
        self.errors, self.requested_urls = [], []
        self._send_command(
            "Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False
        )
        self._send_command("Page.navigate", url=path.as_uri())
        self.evaluate_script(
            "new Promise((done) => document.readyState === 'complete' ? done() : onload = () => done())"
        )

    def evaluate_script(self, script):
        """Return the value of the JavaScript in `script`, awaiting it if it is a promise."""
        response = self._send_command("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in response, response
        return response["result"].get("value")

    def _send_command(self, method, **params):
        self._command_id += 1
        command = {"id": self._command_id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._read_message()).get("id") != self._command_id:
            self._record_event(message)
        return message["result"]

    def _read_message(self):
        while b"\0" not in self._buffer:
            chunk = os.read(self._process.stdout.fileno(), 1 << 20)
            assert chunk, "The browser process exited"
            self._buffer += chunk
        payload, self._buffer = self._buffer.split(b"\0", 1)
        return json.loads(payload)

    def _record_event(self, message):
        event = message.get("method")
        assert event != "Page.javascriptDialogOpening", "The page executed user-supplied text"
        if event in _ERROR_EVENTS:
            self.errors.append(message["params"])
        elif event == "Network.requestWillBeSent":
            self.requested_urls.append(message["params"]["request"]["url"])


def find_browser():
    """Return the path of Chromium, or skip the test if it is not installed."""
    executable = next(filter(None, map(shutil.which, _EXECUTABLE_NAMES)), None)
    if executable is None:
        pytest.skip("no browser: put chromium on PATH")
    return executable


@contextmanager
def start_browser(profile_directory):
    """Yield a `Browser` whose user data is in `profile_directory`."""
    # Chromium reads commands from file descriptor 3 and writes responses to 4.
    redirect = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
    arguments = [*redirect, find_browser(), *_CHROMIUM_FLAGS, f"--user-data-dir={profile_directory}"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
