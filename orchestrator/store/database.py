"""Opening a store: a folder with one SQLite file, which several campaigns may write at once."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from simulators.errors import InputError

DEFAULT_STORE = Path(".simorph")
FILE_NAME = "store.sqlite"
APPLICATION_ID = 0x53494D4F
VERSION = 1
OPEN_SECONDS = 30.0

# A check that has no row in `results` was skipped, or has not been reached yet.
SCHEMA = """
CREATE TABLE campaigns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    suite TEXT NOT NULL,
    spec TEXT NOT NULL,
    status TEXT NOT NULL,       -- running, interrupted or finished
    started REAL NOT NULL,
    finished REAL,
    seconds REAL NOT NULL DEFAULT 0,
    busy_seconds REAL NOT NULL DEFAULT 0,
    runs INTEGER NOT NULL DEFAULT 0,
    digest TEXT,
    counts TEXT NOT NULL,       -- JSON, as are the rest
    options TEXT NOT NULL,
    source TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    notes TEXT NOT NULL DEFAULT '{}',
    tallies TEXT
);
CREATE INDEX campaigns_by_suite ON campaigns (suite, id);
CREATE TABLE tests (
    campaign INTEGER NOT NULL,
    number INTEGER NOT NULL,
    id TEXT NOT NULL,
    relation TEXT NOT NULL,
    name TEXT NOT NULL,
    variant INTEGER NOT NULL,
    significance REAL,
    PRIMARY KEY (campaign, number)
) WITHOUT ROWID;
CREATE TABLE groups (
    campaign INTEGER NOT NULL,
    position INTEGER NOT NULL,
    id BLOB NOT NULL,
    seed INTEGER NOT NULL,
    source_case BLOB NOT NULL,
    PRIMARY KEY (campaign, position)
);
CREATE TABLE choices (
    campaign INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    position INTEGER NOT NULL,
    tests BLOB NOT NULL,
    PRIMARY KEY (campaign, rank)
) WITHOUT ROWID;
CREATE TABLE results (
    campaign INTEGER NOT NULL,
    position INTEGER NOT NULL,
    test INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    kind TEXT,
    margin REAL,
    seconds REAL NOT NULL,
    run_count INTEGER NOT NULL,
    evidence BLOB NOT NULL,
    PRIMARY KEY (campaign, position, test)
) WITHOUT ROWID;
CREATE INDEX troubles ON results (campaign, outcome, test, position)
    WHERE outcome NOT IN ('pass', 'inapplicable');
CREATE TABLE runs (
    campaign INTEGER NOT NULL,
    position INTEGER NOT NULL,
    repeat INTEGER NOT NULL,
    key BLOB NOT NULL,
    run_case BLOB NOT NULL,
    seed INTEGER NOT NULL,
    replica INTEGER NOT NULL,
    system TEXT,
    mode TEXT NOT NULL,
    output BLOB,
    fault BLOB,
    seconds REAL NOT NULL,
    read_world INTEGER NOT NULL,
    PRIMARY KEY (campaign, position, repeat, key)
);
CREATE TABLE tapes (
    campaign INTEGER NOT NULL,
    position INTEGER NOT NULL,
    tape BLOB NOT NULL,
    PRIMARY KEY (campaign, position)
);
"""
CAMPAIGN_TABLES = ("tests", "groups", "choices", "results", "runs", "tapes")


def connect(folder: Path, *, create: bool) -> sqlite3.Connection:
    file = folder / FILE_NAME
    if not create and not os.path.isfile(file):
        raise InputError(f"There is no store in {folder}. Run a campaign, or give --store DIR.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Only in a folder of its own, and not if the user keeps the store among other files.
        if not file.exists() and (folder.name == DEFAULT_STORE.name or not any(folder.iterdir())):
            (folder / ".gitignore").write_text("*\n")
        connection = sqlite3.connect(file, timeout=OPEN_SECONDS, isolation_level=None)
        try:
            _prepare(connection, file)
        except BaseException:
            connection.close()
            raise
    except (OSError, sqlite3.Error) as error:
        cause = error if folder.is_dir() or not folder.exists() else "it is not a folder"
        raise InputError(f"The store in {folder} cannot be opened: {cause}.") from None
    return connection


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    try:
        connection.execute("BEGIN IMMEDIATE")
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def _prepare(connection: sqlite3.Connection, file: Path) -> None:
    if _is_empty(connection):
        _switch_to_wal(connection)
        with transaction(connection):
            if _is_empty(connection):
                for statement in SCHEMA.split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {VERSION}")
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{file} is not a Simorph store.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise InputError(
            f"{file} is a store of version {version}, which is newer than this Simorph can read "
            f"({VERSION}). Upgrade Simorph."
        )
    connection.execute("PRAGMA synchronous = NORMAL")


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
