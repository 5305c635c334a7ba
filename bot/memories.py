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
from engine.tables import Words
from nlu.reading import Choice, Memory

# Every message runs these, and building a statement costs more than running it.
_WHOSE = sa.bindparam("chat", type_=Words), sa.bindparam("person", type_=Words)
_RECALL = sa.text(
    "SELECT (SELECT body FROM conversations WHERE chat = :chat AND person = :person),"
    " (SELECT body FROM preferences WHERE person = :person)"
).bindparams(*_WHOSE)
_KEEP_THREAD = sa.text(
    "INSERT INTO conversations (chat, person, body) VALUES (:chat, :person, :body)"
    " ON CONFLICT (chat, person) DO UPDATE SET body = excluded.body"
).bindparams(*_WHOSE)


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
    asker: str = ""
    """What to call them, if they are not a contact."""
    chain: list[Step] = []
    """Its steps without an effect, from which whoever quotes its result carries on."""
    results: dict[str, Ref] = {}
    upload: Upload | None = None


def recall(tx: Tx, origin: Origin) -> tuple[Thread, Memory]:
    body, learned = tx.sql.execute(_RECALL, {"chat": origin.chat, "person": origin.person}).one()
    thread = Thread.model_validate_json(body) if body else Thread()
    return thread, Memory(thread.context, json.loads(learned or "{}"))


def recall_thread(tx: Tx, origin: Origin) -> Thread:
    return recall(tx, origin)[0]


def keep_thread(tx: Tx, origin: Origin, thread: Thread) -> None:
    tx.sql.execute(_KEEP_THREAD, {"chat": origin.chat, "person": origin.person, "body": thread.model_dump_json()})


def carry_thread(tx: Tx, origin: Origin, request: Request, chat: str) -> None:
    """A result has gone to another chat, where 发给… must no longer mean what was made there before."""
    thread = recall_thread(tx, origin)
    is_current = thread.digest == request.context
    keep_thread(tx, origin.model_copy(update={"chat": chat}), thread if is_current else Thread())
    if is_current and request.choices:
        keep_thread(tx, origin, Thread())  # A held send is in one chat only, so that it cannot be released twice.


def keep_preferences(tx: Tx, origin: Origin, memory: Memory) -> None:
    tx.put(tables.preferences, person=origin.person, body=json.dumps(memory.preferences))


def keep_request(tx: Tx, run_id: str, request: Request) -> None:
    tx.put(tables.requests, run=run_id, body=request.model_dump_json())


def recall_request(tx: Tx, run_id: str) -> Request:
    body = tx.sql.scalar(sa.select(tables.requests.c.body).filter_by(run=run_id))
    return Request.model_validate_json(body) if body else Request()
