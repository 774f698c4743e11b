"""Messages over a local socket. Nothing here blocks, so a frozen peer stalls no one."""

import math
import pickle
import select
import socket
import struct
from collections import deque
from collections.abc import Iterable
from typing import Any

_LENGTH = struct.Struct("<Q")
_CHUNK = 2**16


def dumps(message: Any) -> bytes:
    return pickle.dumps(message, pickle.HIGHEST_PROTOCOL)


loads = pickle.loads


class Channel:
    """One thread may send while another receives."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.socket = connection
        self.inbox: deque[bytes] = deque()
        self.closed = False
        """Whether the peer has gone. The inbox may still hold its last messages."""
        self._incoming = bytearray()
        self._outgoing = bytearray()

    @property
    def has_unsent(self) -> bool:
        return bool(self._outgoing)

    def send(self, frame: bytes) -> None:
        self._outgoing += _LENGTH.pack(len(frame))
        self._outgoing += frame
        self.write()

    def send_and_wait(self, frame: bytes) -> None:
        self.send(frame)
        self.wait_until_sent()

    def wait_until_sent(self) -> None:
        while self._outgoing:
            _poll({self.socket.fileno(): select.POLLOUT}, None)
            self.write()

    def receive(self, timeout: float | None) -> list[bytes]:
        """Waits for data, and takes the messages that are complete."""
        if not self.inbox and not self.closed:
            _poll({self.socket.fileno(): select.POLLIN}, timeout)
            self.read()
        return self.take()

    def take(self) -> list[bytes]:
        return [self.inbox.popleft() for _ in range(len(self.inbox))]

    def write(self) -> None:
        try:
            while self._outgoing:
                del self._outgoing[: self.socket.send(self._outgoing)]
        except BlockingIOError:
            pass
        except OSError:
            self._outgoing.clear()

    def read(self) -> None:
        try:
            while chunk := self.socket.recv(_CHUNK):
                self._incoming += chunk
            self.closed = True
        except BlockingIOError:
            pass
        except OSError:
            self.closed = True
        while len(self._incoming) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._incoming)[0]
            if len(self._incoming) < end:
                break
            self.inbox.append(bytes(self._incoming[_LENGTH.size : end]))
            del self._incoming[:end]


def pump(channels: Iterable[Channel], timeout: float, also: Iterable[int] = ()) -> set[int]:
    """Waits until a channel or a further descriptor is ready, and moves what can be moved."""
    by_descriptor = {c.socket.fileno(): c for c in channels if not c.closed}
    wanted = dict.fromkeys(also, select.POLLIN)
    for descriptor, channel in by_descriptor.items():
        wanted[descriptor] = select.POLLIN | (select.POLLOUT if channel.has_unsent else 0)
    ready = _poll(wanted, timeout)
    for descriptor in ready & by_descriptor.keys():
        by_descriptor[descriptor].write()
        by_descriptor[descriptor].read()
    return ready


def _poll(wanted: dict[int, int], timeout: float | None) -> set[int]:
    poller = select.poll()
    for descriptor, events in wanted.items():
        poller.register(descriptor, events)
    milliseconds = None if timeout is None else math.ceil(max(timeout, 0) * 1000)
    return {descriptor for descriptor, _ in poller.poll(milliseconds)}
