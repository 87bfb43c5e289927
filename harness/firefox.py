"""Debian's Firefox, which Playwright cannot drive, through Mozilla's own client."""

import contextlib
import json

from marionette_driver.marionette import Marionette

from . import places
from .browser import VIEWPORT
from .processes import TIMEOUT, eventually, free_port, is_listening


@contextlib.contextmanager
def firefox(lab):
    """What is not for loopback goes to a closed port."""
    port = free_port()
    preferences = {"marionette.port": port, "network.proxy.type": 1, "network.proxy.failover_direct": False}
    for scheme in ("http", "ssl"):
        preferences |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": free_port()}
    (profile := lab.directory / "firefox").mkdir()
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    )
    command = [places.program("firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", profile]
    process = lab.start(command, env={"HOME": str(profile)})
    eventually(lambda: is_listening(port), "Firefox")
    driver = Marionette("127.0.0.1", port)
    driver.start_session()
    driver.timeout.implicit = TIMEOUT
    driver.set_window_rect(**VIEWPORT)
    yield driver
    driver.delete_session()
    process.stop()
