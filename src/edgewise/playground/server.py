"""Starting the playground on the loopback address, and stopping it."""

import os
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import uvicorn

from edgewise.errors import InputError
from edgewise.playground.app import application
from edgewise.playground.dataset import Source
from edgewise.playground.workbench import Workbench
from edgewise.settings import ReadOptions

LOOPBACK, USUAL_PORT = "127.0.0.1", 8765


def serve(
    data: Any = None,
    reading: ReadOptions | None = None,
    *,
    target: str | None = None,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Run the playground until it is interrupted. The arguments are those of `serving`."""
    with serving(data, reading, target=target, port=port) as address:
        print(address, flush=True)
        print("The playground is at this address. Ctrl-C stops it.", file=sys.stderr)
        # Without a desktop, a text browser would take over the terminal.
        desktop = sys.platform in ("win32", "darwin") or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if browser and desktop:
            webbrowser.open(address)
        while True:
            time.sleep(1)


@contextmanager
def serving(
    data: Any = None,
    reading: ReadOptions | None = None,
    *,
    target: str | None = None,
    port: int | None = None,
) -> Iterator[str]:
    """Run the playground in the background, and give its address.

    Args:
        data, reading: What `read` takes. It is offered before the data sets that need no download.
        target: The column that is chosen at first.
        port: By default 8765, or any free port if that is taken.
    """
    if data is None and (target or repr(reading or ReadOptions()) != repr(ReadOptions())):
        raise InputError("--target and the data flags describe DATA. Give it too, or leave them out.")
    own = None if data is None else Source(data, reading or ReadOptions(), target)
    with _listening(port) as listener, closing(Workbench(own)) as workbench:
        options: dict[str, Any] = {
            "ws": "none",
            "lifespan": "off",
            "proxy_headers": False,
            "log_config": None,
        }
        server = uvicorn.Server(
            uvicorn.Config(application(workbench), timeout_graceful_shutdown=2, **options)
        )
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def _listening(port: int | None) -> socket.socket:
    if port is not None and not 0 <= port < 2**16:
        raise InputError(f"A port is a number from 0 to 65535, not {port}.")
    try:
        listener = socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        raise InputError(f"Port {port} is taken or not allowed. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
    return listener
