"""Bringing a suite's files to a node that shares no disk with the driver.

The files keep their absolute paths below a folder on the node, so relative paths and paths built
from `__file__` still lead to them.
"""

import dataclasses
import fcntl
import hashlib
import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from orchestrator.suites.fingerprint import Fingerprint, checksum, files_under
from orchestrator.suites.source import SuiteSource
from simulators.errors import InputError

# Small files beside the suite travel unasked, within these limits.
NEIGHBOUR_SIZE = 2**20
NEIGHBOURS_SIZE = 32 * 2**20
NEIGHBOUR_COUNT = 2000
MIRROR_DAYS = 30

Bundle = dict[str, tuple[int, bytes]]
"""Permissions and content, by the driver's path."""


def make_bundle(source: SuiteSource, fingerprint: Fingerprint) -> Bundle:
    files = [Path(name) for name in fingerprint.files]
    room = NEIGHBOURS_SIZE
    if source.file:
        for file in itertools.islice(files_under(source.file.parent), NEIGHBOUR_COUNT):
            size = file.stat().st_size
            if size <= min(NEIGHBOUR_SIZE, room) and os.access(file, os.R_OK):
                files.append(file)
                room -= size
    return {str(file): (file.stat().st_mode & 0o700, file.read_bytes()) for file in files}


def bundle_name(bundle: Bundle) -> str:
    digest = hashlib.sha256()
    for path, (mode, content) in sorted(bundle.items()):
        digest.update(f"{path!r} {mode} {len(content)}".encode())
        digest.update(content)
    return digest.hexdigest()[:32]


def changed_files(checksums: Mapping[str, str]) -> list[str]:
    """The files that this machine does not have as the driver had them."""

    def matches(name: str) -> bool:
        try:
            return checksum(Path(name)) == checksums[name]
        except InputError:
            return False

    return [name for name in checksums if not matches(name)]


def unpack_once(name: str, fetch: Callable[[], Bundle]) -> Path:
    """The node's mirror of a bundle. Only the first worker to ask for it fetches it."""
    home = Path(tempfile.gettempdir(), f"simorph-{os.getuid()}")
    home.mkdir(mode=0o700, exist_ok=True)
    if home.lstat().st_uid != os.getuid():
        raise InputError(f"{home} belongs to another user. Set TMPDIR on this node.")
    mirror, partial = home / f"suite-{name}", home / "partial"
    with (home / "suites.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not mirror.exists():
            _forget_old_mirrors(home)
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            for path, (mode, content) in fetch().items():
                file = Path(mirrored(partial, path))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                file.chmod(mode | 0o600)
            partial.rename(mirror)
        mirror.touch()
    return mirror


def mirrored(mirror: Path, path: str) -> str:
    return str(mirror / path.lstrip("/"))


def relocate(source: SuiteSource, mirror: Path) -> SuiteSource:
    """The same source, with each of the driver's paths leading into the mirror."""

    def moved(value: str) -> str:
        file = value if os.path.exists(mirrored(mirror, value)) else value.rpartition(":")[0]
        shipped = os.path.isabs(file) and file != "/" and os.path.exists(mirrored(mirror, file))
        return mirrored(mirror, value) if shipped else value

    folder = mirrored(mirror, source.folder)
    os.makedirs(folder, exist_ok=True)
    return dataclasses.replace(
        source,
        target=moved(source.target),
        settings={key: moved(value) for key, value in source.settings.items()},
        folder=folder,
        paths=tuple(map(moved, source.paths)),
        adapters={
            name: {key: moved(v) if isinstance(v, str) else v for key, v in arguments.items()}
            for name, arguments in source.adapters.items()
        },
    )


def _forget_old_mirrors(home: Path) -> None:
    for mirror in home.glob("suite-*"):
        if time.time() - mirror.stat().st_mtime > MIRROR_DAYS * 86400:
            shutil.rmtree(mirror, ignore_errors=True)
