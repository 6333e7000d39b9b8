"""Runs the page on a loopback port."""

import os
import secrets
import signal
import socket
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self

import uvicorn

import kinlens
from kinlens.web.app import create_app
from kinlens.web.config import ServerConfig
from kinlens.web.session import SessionHolder

__all__ = ["Server", "ServerConfig"]

LOOPBACK, DEFAULT_PORT = "127.0.0.1", 8765


class Server:
    """A context manager that binds the socket on entry, and deletes the uploads on exit."""

    def __init__(self, config: ServerConfig, port: int | None = None) -> None:
        self._config, self._port = config, port

    def __enter__(self) -> Self:
        config, token = self._config, secrets.token_hex(24)
        with ExitStack() as stack:
            directory = tempfile.TemporaryDirectory(prefix="kinlens-", ignore_cleanup_errors=True)
            self._private_directory = Path(stack.enter_context(directory))
            holder = stack.enter_context(closing(SessionHolder()))
            app = create_app(config, holder, self._private_directory, token)
            self._socket = stack.enter_context(_bind_socket(self._port))
            if config.album:
                holder.open_album(config.album, create=True)
            self._cleanup = stack.pop_all()
        self.url = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}/{token}/"
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(
                app,
                log_level="warning",
                lifespan="off",
                ws="none",
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=3,
            )
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def write_redirect_file(self) -> Path:
        """Write a page that redirects to `url`, in a directory that only this account can read.

        The browser is started with this file, since every account can read a process's arguments.
        """
        path = self._private_directory / "open.html"
        path.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0; url={self.url}">'
            f'<title>kinlens</title><a href="{self.url}">Open kinlens</a>',
            encoding="utf-8",
        )
        return path

    def run(self) -> None:
        """Serve until `stop`, Ctrl+C, or the closing of the terminal."""
        # By default these signals terminate the process without deleting the uploads.
        with suppress(ValueError):  # only the main thread gets signals
            for name in {"SIGINT", "SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
                if signal.getsignal(signal.Signals[name]) is not signal.SIG_IGN:
                    signal.signal(signal.Signals[name], lambda *_: self.stop())
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _bind_socket(port: int | None) -> socket.socket:
    try:
        server_socket = socket.create_server((LOOPBACK, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _bind_socket(0)
        cause = os.strerror(error.errno or 0)
        raise kinlens.KinlensError(f"Port {port} cannot be used: {cause}. Try another.") from error
    # asyncio sets this only on sockets that it makes. Without it each response waits 40 ms.
    server_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server_socket
