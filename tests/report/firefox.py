"""A stock Firefox, through its Marionette protocol. Playwright needs a patched build."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.support import program

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "dom.ipc.processPrelaunch.enabled": False,
}


@contextmanager
def firefox(profile):
    """Yields a function that sends a WebDriver command, and returns its value."""
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program("firefox-esr"), "--headless", "--marionette", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}, **quiet) as browser:
        try:
            port = profile / "MarionetteActivePort"
            while not (port.exists() and port.read_text()):
                assert browser.poll() is None, "Firefox has ended"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
                yield _session(connection.makefile("rwb"))
        finally:
            browser.kill()


def _session(stream):
    def receive():
        length = b"".join(iter(lambda: stream.read(1) or b":", b":"))
        return json.loads(stream.read(int(length)))

    def ask(command, **arguments):
        message = json.dumps([0, 0, f"WebDriver:{command}", arguments]).encode()
        stream.write(b"%d:%s" % (len(message), message))
        stream.flush()
        _, _, error, result = receive()
        assert error is None, error
        return result.get("value")

    receive()  # its greeting
    ask("NewSession")
    return ask
