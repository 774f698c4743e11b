"""Tapes: what a group's runs read from the live world, and their file format.

A file is `MAGIC`, one byte of version, a 16-byte BLAKE2b checksum of the rest, and then msgpack:
`{"owner": text, "entries": {key: entry}}`. An entry is `[call, raised, encoded value]`.
"""

import hashlib
from dataclasses import dataclass, field

from simulators.encoding import decode, encode
from simulators.errors import InputError

MAGIC = b"SIMORPH-TAPE"
VERSION = 1
_CHECKSUM_SIZE = 16

Entries = dict[bytes, bytes]


@dataclass
class Tape:
    entries: Entries = field(default_factory=dict)
    extend: bool = False
    """Whether a replay may go to the live world for a call that is not on the tape."""
    reread: set[bytes] = field(default_factory=set)
    """Entries that have answered a run other than the one that taped them."""


def tape_to_bytes(owner: str, entries: Entries) -> bytes:
    body = encode({"owner": owner, "entries": entries})
    return MAGIC + bytes([VERSION]) + _checksum(body) + body


def tape_from_bytes(data: bytes, owner: str, name: str) -> Entries:
    """The entries of the tape called `name`, which must have been captured for `owner`."""
    if not data.startswith(MAGIC) or len(data) == len(MAGIC):
        raise InputError(f"{name} is not a Simorph tape. Capture again with --mode capture.")
    version, rest = data[len(MAGIC)], data[len(MAGIC) + 1 :]
    if version > VERSION:
        raise InputError(
            f"{name} is a tape of version {version}, and this Simorph reads up to {VERSION}. "
            "Upgrade Simorph."
        )
    checksum, body = rest[:_CHECKSUM_SIZE], rest[_CHECKSUM_SIZE:]
    if version != VERSION or checksum != _checksum(body):
        raise InputError(f"The tape {name} is damaged. Capture again with --mode capture.")
    content = decode(body)
    if content["owner"] != owner:
        raise InputError(
            f"The tape {name} is foreign: it was captured for {content['owner']}, not for {owner}."
        )
    entries: Entries = content["entries"]
    return entries


def _checksum(body: bytes) -> bytes:
    return hashlib.blake2b(body, digest_size=_CHECKSUM_SIZE).digest()
