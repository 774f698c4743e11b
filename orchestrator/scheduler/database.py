"""The scheduler's own file in a store's folder."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from orchestrator.store.database import OPEN_SECONDS, transaction
from simulators.errors import InputError

FILE_NAME = "serve.sqlite"
APPLICATION_ID = 0x53494D53
VERSION = 1

# `suite` is always the name in simorph.toml.
_SCHEMA = """
CREATE TABLE suites (
    suite TEXT PRIMARY KEY,
    timetable TEXT NOT NULL,
    due REAL NOT NULL,          -- the next slot
    planned REAL NOT NULL,      -- the clock's time when `due` was worked out
    waiting TEXT NOT NULL DEFAULT '[]'  -- relations that this round of the budget has not reached
);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    suite TEXT NOT NULL,
    slot REAL NOT NULL,
    missed INTEGER NOT NULL,    -- earlier slots that this one stands for
    seed INTEGER NOT NULL,
    status TEXT NOT NULL,       -- open, closed or skipped
    campaign INTEGER,
    report TEXT,                -- JSON, from the campaign's process
    closed REAL
);
CREATE INDEX jobs_by_suite ON jobs (suite, id);
CREATE INDEX jobs_by_campaign ON jobs (campaign);
CREATE UNIQUE INDEX one_open_job ON jobs (suite) WHERE status = 'open';
CREATE TABLE standings (
    suite TEXT NOT NULL,
    test TEXT NOT NULL,
    standing TEXT NOT NULL,     -- JSON
    PRIMARY KEY (suite, test)
) WITHOUT ROWID;
CREATE TABLE quarantines (
    suite TEXT NOT NULL,
    test TEXT NOT NULL,
    until REAL NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (suite, test)
) WITHOUT ROWID;
CREATE TABLE alerts (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    alert TEXT NOT NULL         -- JSON
);
CREATE TABLE deliveries (
    alert INTEGER NOT NULL,
    webhook TEXT NOT NULL,      -- its name, never its address
    status TEXT NOT NULL DEFAULT 'waiting',     -- or sent, or refused
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    PRIMARY KEY (alert, webhook)
) WITHOUT ROWID;
CREATE INDEX waiting_deliveries ON deliveries (webhook, alert) WHERE status = 'waiting'
"""


@contextlib.contextmanager
def open_state(folder: Path) -> Iterator[sqlite3.Connection]:
    """A connection for one thread. The store's folder must exist."""
    file = folder / FILE_NAME
    with contextlib.ExitStack() as closing:
        try:
            connection = sqlite3.connect(file, timeout=OPEN_SECONDS, isolation_level=None)
            closing.callback(connection.close)
            _prepare(connection, file)
        except sqlite3.Error as error:
            raise InputError(f"{file} cannot be opened: {error}.") from None
        yield connection


def _prepare(connection: sqlite3.Connection, file: Path) -> None:
    def is_empty() -> bool:
        return connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None

    if is_empty():
        connection.execute("PRAGMA journal_mode = WAL")
        with transaction(connection):
            if is_empty():
                for statement in _SCHEMA.split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {VERSION}")
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{file} was not written by `simorph serve`.")
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
        raise InputError(
            f"{file} is of version {version}, which is newer than this Simorph can read "
            f"({VERSION}). Upgrade Simorph."
        )
