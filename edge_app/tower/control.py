"""The control socket: one line of JSON in, one out. It is a Unix socket, open to its owner and group."""

import json
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from threading import Event, Thread
from typing import Any

from edge_app.common.errors import DeviceError, InputError

TIMEOUT_SECONDS, PAUSE_SECONDS = 5.0, 15.0
LONGEST_REQUEST = 1024

Message = dict[str, Any]


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """Gives a short address for a path.

    A socket's address may not be longer than 107 bytes, though its folder's path may.
    """
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


@contextmanager
def listening(path: Path, answer: Callable[[bytes, Event], Message]) -> Iterator[None]:
    """Serves the socket. `answer` is given the request, and an event that is set once the client has gone."""

    class Handler(StreamRequestHandler):
        timeout = TIMEOUT_SECONDS

        def handle(self) -> None:
            over = Event()
            try:
                with suppress(OSError):
                    self.wfile.write(json.dumps(answer(self.rfile.readline(LONGEST_REQUEST), over)).encode() + b"\n")
                    self.connection.settimeout(None)
                    self.rfile.read(1)
            finally:
                over.set()

    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as channel, _address(path) as address:
            if not channel.connect_ex(address):
                raise InputError(f"Another service answers at {path}. Stop it, or set another control_socket.")
        path.unlink()  # left by a crash
    with _address(path) as address:
        server = ThreadingUnixStreamServer(address, Handler)
    server.daemon_threads = True
    path.chmod(0o660)
    own = path.stat()
    Thread(target=server.serve_forever, args=(0.2,), name="control", daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
        with suppress(OSError):
            if os.path.samestat(path.stat(), own):
                path.unlink()


def ask(path: Path, request: Message) -> Message:
    with socket.socket(socket.AF_UNIX) as channel:
        if (reply := _exchange(channel, path, request, TIMEOUT_SECONDS)) is None:
            raise DeviceError(f"No service answers at {path}. Start it, or give --config its config file.")
        return reply


@contextmanager
def paused(path: Path) -> Iterator[bool]:
    """Pauses the service, and gives whether one was running.

    It goes on once this connection has ended, even if this process is killed.
    """
    with socket.socket(socket.AF_UNIX) as channel:
        reply = _exchange(channel, path, {"command": "hold"}, PAUSE_SECONDS + TIMEOUT_SECONDS)
        if reply and not reply["done"]:
            raise DeviceError(f"{reply['message']}.")
        yield reply is not None


def _exchange(channel: socket.socket, path: Path, request: Message, timeout: float) -> Message | None:
    """Sends a request. Returns the reply, or None if no service is there."""
    try:
        channel.settimeout(timeout)
        with _address(path) as address:
            channel.connect(address)
        channel.sendall(json.dumps(request).encode() + b"\n")
        with channel.makefile("rb") as replies:
            return json.loads(replies.readline())
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        return None
    except PermissionError as error:
        raise DeviceError(f"You may not use {path}. Join the service's group.") from error
    except (OSError, ValueError) as error:
        raise DeviceError(f"No service answers at {path}. Restart it.") from error
