"""Versioned SQLite files in a store's folder."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from simulators.errors import InputError

DEFAULT_STORE = Path(".simorph")
OPEN_SECONDS = 30.0


@dataclass(frozen=True)
class SqliteFormat:
    kind: str
    file_name: str
    application_id: int
    version: int
    schema: str

    def open(self, folder: Path) -> sqlite3.Connection:
        """Creates the file if need be, and refuses one that is foreign or newer."""
        file = folder / self.file_name
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Only in a folder of its own, and not if the user keeps the store among other files.
            own = folder.name == DEFAULT_STORE.name and not any(folder.glob("*.sqlite"))
            if (own or not any(folder.iterdir())) and not (folder / ".gitignore").exists():
                (folder / ".gitignore").write_text("*\n")
            connection = sqlite3.connect(file, timeout=OPEN_SECONDS, isolation_level=None)
            try:
                self._prepare(connection, file)
            except BaseException:
                connection.close()
                raise
        except (OSError, sqlite3.Error) as error:
            cause = error if folder.is_dir() or not folder.exists() else "it is not a folder"
            raise InputError(f"The {self.kind} in {folder} cannot be opened: {cause}.") from None
        return connection

    def _prepare(self, connection: sqlite3.Connection, file: Path) -> None:
        if _is_empty(connection):
            _switch_to_wal(connection)
            with transaction(connection):
                if _is_empty(connection):
                    for statement in self.schema.split(";"):
                        connection.execute(statement)
                    connection.execute(f"PRAGMA application_id = {self.application_id}")
                    connection.execute(f"PRAGMA user_version = {self.version}")
        if connection.execute("PRAGMA application_id").fetchone()[0] != self.application_id:
            raise InputError(f"{file} is not a Simorph {self.kind}.")
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > self.version:
            raise InputError(
                f"{file} is a {self.kind} of version {version}, which is newer than this Simorph "
                f"can read ({self.version}). Upgrade Simorph."
            )
        connection.execute("PRAGMA synchronous = NORMAL")


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    try:
        connection.execute("BEGIN IMMEDIATE")
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def _is_empty(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # SQLite does not wait for a lock here, and another campaign may be creating the same store.
    deadline = time.monotonic() + OPEN_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
