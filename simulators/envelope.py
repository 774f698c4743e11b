"""The frame of Simorph's own files, such as tapes and baselines.

A file is `SIMORPH-` and its kind in capitals, one byte of version, a 16-byte BLAKE2b checksum of
the rest, and then msgpack.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

from simulators.encoding import decode_plain, encode
from simulators.errors import InputError

_CHECKSUM_SIZE = 16


@dataclass(frozen=True)
class Envelope:
    kind: str
    version: int
    remedy: str
    """What to do about a file that is beyond use."""

    @property
    def magic(self) -> bytes:
        return f"SIMORPH-{self.kind.upper()}".encode()

    def seal(self, content: Any) -> bytes:
        body = encode(content)
        return self.magic + bytes([self.version]) + _checksum(body) + body

    def unseal(self, data: bytes, name: str) -> Any:
        start = len(self.magic)
        if not data.startswith(self.magic) or len(data) == start:
            raise InputError(f"{name} is not a Simorph {self.kind}. {self.remedy}")
        version, rest = data[start], data[start + 1 :]
        if version > self.version:
            raise InputError(
                f"{name} is a {self.kind} of version {version}, which is newer than this Simorph "
                f"can read ({self.version}). Upgrade Simorph."
            )
        checksum, body = rest[:_CHECKSUM_SIZE], rest[_CHECKSUM_SIZE:]
        if version < 1 or checksum != _checksum(body):
            raise InputError(f"The {self.kind} {name} is damaged. {self.remedy}")
        return decode_plain(body)


def _checksum(body: bytes) -> bytes:
    return hashlib.blake2b(body, digest_size=_CHECKSUM_SIZE).digest()
