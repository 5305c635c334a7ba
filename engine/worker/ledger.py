"""A node's own record of the effects that it has started, and of what came of them."""

import secrets
import sqlite3
import threading
import time
from pathlib import Path

from engine.events import Outcome
from engine.protocol import OUTCOME
from skills.errors import Diagnosis

KEEP_SECONDS = 90 * 86400
FORMAT = 1

_INTERRUPTED = Diagnosis(code="interrupted", message="执行到一半时节点重启了。", passing=True)


class Ledger:
    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._db.executescript(f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            BEGIN;
            CREATE TABLE IF NOT EXISTS identity (id TEXT NOT NULL);
            CREATE TABLE IF NOT EXISTS actions (id TEXT PRIMARY KEY, at REAL NOT NULL, outcome BLOB) WITHOUT ROWID;
            INSERT INTO identity SELECT '{secrets.token_hex(16)}' WHERE NOT EXISTS (SELECT 1 FROM identity);
            PRAGMA user_version = {FORMAT};
            COMMIT;
        """)
        self.id: str = self._db.execute("SELECT id FROM identity").fetchone()[0]
        # An old output goes, but the row stays: having no row must always mean "never started".
        self._db.execute(
            "UPDATE actions SET outcome = NULL WHERE at < ? AND outcome NOTNULL", (time.time() - KEEP_SECONDS,)
        )

    def recall(self, action_id: str) -> Outcome | None:
        """For an action that is not running now: `None` if it was never started here."""
        with self._lock:
            row = self._db.execute("SELECT outcome FROM actions WHERE id = ?", (action_id,)).fetchone()
        if row is None:
            return None
        return OUTCOME.validate_json(row[0]) if row[0] else Outcome(action_id, "failed", diagnosis=_INTERRUPTED)

    def intend(self, action_id: str) -> None:
        self._write(action_id, None)

    def record(self, outcome: Outcome) -> None:
        self._write(outcome.action, OUTCOME.dump_json(outcome, exclude_defaults=True))

    def _write(self, action_id: str, outcome: bytes | None) -> None:
        with self._lock:
            self._db.execute("REPLACE INTO actions VALUES (?, ?, ?)", (action_id, time.time(), outcome))
