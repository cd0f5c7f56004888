"""What passes between the launcher and its ranks, over TCP on loopback."""

from __future__ import annotations

import pickle
import socket
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

from opreg.backend import Array, Manifest

HOST = "127.0.0.1"
# A rank's first words: the job's secret and its number. Nothing is unpickled before the secret has matched.
HELLO = struct.Struct("32si")

_LENGTH = struct.Struct("Q")


Inputs = Mapping[str, Array | None]


class Job(NamedTuple):
    """What a rank starts from. It lies in a folder that only its user can read."""

    port: int
    secret: bytes
    manifest: Manifest


def send(peer: socket.socket, message: Any) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    peer.sendall(_LENGTH.pack(len(data)) + data)


def receive(peer: socket.socket) -> Any:
    """Raises EOFError if the other side has gone."""
    (length,) = _LENGTH.unpack(read(peer, _LENGTH.size))
    return pickle.loads(read(peer, length))


def read(peer: socket.socket, count: int) -> bytearray:
    data = bytearray(count)
    view = memoryview(data)
    while view:
        if not (got := peer.recv_into(view)):
            raise EOFError
        view = view[got:]
    return data
