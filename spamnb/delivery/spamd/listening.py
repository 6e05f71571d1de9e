"""The socket that the server listens on."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spamnb.errors import SpamnbError

_BACKLOG = 1024


def on_port(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise SpamnbError(
            f"cannot listen on {host}:{port}: {error.strerror}; change --listen, or use --socket"
        ) from error


@contextmanager
def on_path(path: Path, mode: int) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            if _is_abandoned(path):
                path.unlink()
            listener.bind(os.fspath(path))
        except OSError as error:
            raise SpamnbError(
                f"cannot listen on {path}: {error.strerror or error}; choose another --socket"
            ) from error
        try:
            path.chmod(mode)  # Nobody can connect before `listen`.
            listener.listen(_BACKLOG)
            yield listener
        finally:
            # By now a successor may have put its own socket there.
            listener.close()
            if _is_abandoned(path):
                path.unlink()


def _is_abandoned(path: Path) -> bool:
    """Whether this is a socket that no server is behind."""
    if not path.is_socket():
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(os.fspath(path))
        except ConnectionRefusedError:
            return True
    return False
