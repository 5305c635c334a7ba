"""What the bot remembers of each conversation, and of what a run was asked for."""

import hashlib
import json
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from bot import tables
from bot.sources import Upload
from engine.plan import Origin, Ref, Step
from engine.store import Tx
from nlu.reading import Choice, Memory


class Thread(BaseModel):
    """One person's conversation in one chat."""

    context: dict[str, Any] = {}
    results: dict[str, Ref] = {}
    """Where the output of each step of the current chain is."""
    upload: Upload | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.context, sort_keys=True).encode()).hexdigest()[:16]


class Request(BaseModel):
    description: str = ""
    heard: str = ""
    note: str = ""
    """How it was read, to be said with the result."""
    choices: list[Choice] = []
    context: str = ""
    """The digest of the thread that the choices belong to."""
    person: str | None = None
    chain: list[Step] = []
    """Its steps without an effect, from which whoever quotes its result carries on."""
    results: dict[str, Ref] = {}
    upload: Upload | None = None


def recall_thread(tx: Tx, origin: Origin) -> Thread:
    body = tx.sql.scalar(sa.select(tables.conversations.c.body).filter_by(chat=origin.chat, person=origin.person))
    return Thread.model_validate_json(body) if body else Thread()


def recall(tx: Tx, origin: Origin) -> tuple[Thread, Memory]:
    thread = recall_thread(tx, origin)
    learned = tx.sql.scalar(sa.select(tables.preferences.c.body).filter_by(person=origin.person))
    return thread, Memory(thread.context, json.loads(learned or "{}"))


def keep_thread(tx: Tx, origin: Origin, thread: Thread) -> None:
    tx.put(tables.conversations, chat=origin.chat, person=origin.person, body=thread.model_dump_json())


def keep_preferences(tx: Tx, origin: Origin, memory: Memory) -> None:
    tx.put(tables.preferences, person=origin.person, body=json.dumps(memory.preferences))


def keep_request(tx: Tx, run_id: str, request: Request) -> None:
    tx.put(tables.requests, run=run_id, body=request.model_dump_json())


def recall_request(tx: Tx, run_id: str) -> Request:
    body = tx.sql.scalar(sa.select(tables.requests.c.body).filter_by(run=run_id))
    return Request.model_validate_json(body) if body else Request()
