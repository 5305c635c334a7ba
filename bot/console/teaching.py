"""The sentences that were not understood, and teaching the bot what they mean."""

import asyncio
import json
import time
from collections import defaultdict
from functools import partial
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from aiohttp import web
from pydantic import StringConstraints
from typing_extensions import TypedDict

from bot.api.common import Body, as_json
from bot.api.routing import CALLER, route
from bot.api.sight import Viewer
from bot.api.views import place
from bot.bot import Bot
from bot.console import tables
from bot.lessons import Lessons, folded, names_in, swapped
from bot.service import Service
from bot.sources import as_known
from bot.tables import inbox
from engine import journal
from engine.plan import Refused
from engine.store import Tx
from nlu.reading import Memory, Reading, Speaker
from nlu.words.cleaning import clean
from nlu.words.lexicon import Lexicon
from nlu.words.vocabulary import vocabulary
from skills.workspace import Workspace

MESSAGES_LOOKED_AT = 20_000
MOST_SENTENCES = 50
LONGEST_SENTENCE = 500
REPHRASE_SECONDS = 600
SHORTEST_REQUEST = 5
"""Fewer characters are an answer, such as a button's label."""

Kind = Literal["example", "alias", "ignored"]
_Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_SENTENCE, pattern=r"^[^\x00]*$")]
_Message = sa.Row[Any, Any, Any, Any, Any]

_rows = tables.lessons
_ROW = sa.bindparam("row", type_=sa.BigInteger)
_LATER = (
    sa.select(inbox.c.reading, inbox.c.received_at)
    .filter_by(chat=sa.bindparam("chat"), sender=sa.bindparam("sender"))
    .where(inbox.c.id > _ROW, inbox.c.id < _ROW + 50)
    .order_by(inbox.c.id)
    .limit(3)
)


class _Teaching(Body):
    kind: Kind
    said: _Words
    means: _Words = ""


class _Lesson(TypedDict):
    id: int
    at: float
    person: str | None
    kind: Kind
    said: str
    means: str


class _Taught(TypedDict):
    id: int
    reading: str


class _Lessons(TypedDict):
    lessons: list[_Lesson]


class _Sentence(TypedDict):
    text: str
    count: int
    at: float
    person: str
    place: str
    was_asked_back: bool
    suggestions: list[str]
    aliases: dict[str, str]


class _Sentences(TypedDict):
    sentences: list[_Sentence]


def _stored(connection: sa.Connection) -> list[sa.Row[Any]]:
    return list(connection.execute(sa.select(_rows).order_by(_rows.c.id.desc())))


def _is_verdict(text: str) -> bool:
    """A yes or a no must never come to mean an action."""
    return not {"yes", "no", "dont", "nevermind"}.isdisjoint(vocabulary().words.get(folded(text), ()))


def _rephrased(connection: sa.Connection, row: _Message) -> list[str]:
    """What the same person said next, if that was understood."""
    found = connection.execute(_LATER, {"chat": row.chat, "sender": row.sender, "row": row.id})
    readings = (
        json.loads(each.reading or "{}") for each in found if each.received_at - row.received_at < REPHRASE_SECONDS
    )
    ran = [reading["text"] for reading in readings if reading.get("decision") == "run"]
    return [text for text in ran[:1] if len(text) >= SHORTEST_REQUEST and "#" not in text]


class Teaching(Service):
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._store = bot.engine.store

    async def start(self) -> None:
        await self._store.write(self._publish)

    @property
    def _known(self) -> Workspace:
        return as_known(self._bot.people.workspace, self._bot.sources.learned, None)

    def _publish(self, tx: Tx) -> None:
        rows, aliases = _stored(tx.sql), defaultdict(list)
        for row in rows:
            if row.kind == "alias":
                aliases[row.means].append(row.said)
        lessons = Lessons({folded(row.said): row.means for row in rows if row.kind == "example"}, dict(aliases))
        tx.after(partial(setattr, self._bot.ears, "lessons", lessons))

    async def _read(self, text: str) -> Reading:
        """As the first words of a conversation."""
        now = self._bot.people.local_time(time.time())
        return await self._bot.ears.use(lambda ear: ear.read(text, now=now, memory=Memory(), speaker=Speaker()))

    def _missed(self, viewer: Viewer, connection: sa.Connection) -> list[_Sentence]:
        newest = connection.scalar(sa.select(sa.func.max(inbox.c.id))) or 0
        is_unclear = inbox.c.reading.contains('"missed":true') | inbox.c.reading.contains('"decision":"ask"')
        query = sa.select(inbox.c.id, inbox.c.chat, inbox.c.sender, inbox.c.received_at, inbox.c.reading)
        query = query.where(inbox.c.id > newest - MESSAGES_LOOKED_AT, is_unclear).order_by(inbox.c.id.desc())
        lessons, names = _stored(connection), names_in(self._known)
        settled = {folded(row.said) for row in lessons}
        aliases = [(folded(row.said), row.at) for row in lessons if row.kind == "alias"]
        found: dict[str, _Sentence] = {}
        for row in connection.execute(query.limit(10 * MOST_SENTENCES)).all():
            text = json.loads(row.reading)["text"]
            if len(text) > LONGEST_SENTENCE or (key := folded(text)) in settled or _is_verdict(text):
                continue
            if key in found:
                found[key]["count"] += 1
                continue
            is_taught = any(word in key and at > row.received_at for word, at in aliases)
            if len(found) < MOST_SENTENCES and viewer.may_read(text) and not is_taught:
                found[key] = self._sentence(viewer, row, _rephrased(connection, row), names)
        return sorted(found.values(), key=lambda each: (each["was_asked_back"], -each["count"]))

    def _sentence(self, viewer: Viewer, row: _Message, rephrased: list[str], names: set[str]) -> _Sentence:
        reading, workspace = json.loads(row.reading), self._bot.people.workspace
        suggestions = [each for each in (*rephrased, *(reading.get("offered") or ())) if viewer.may_read(each)]
        return {
            "text": reading["text"],
            "count": 1,
            "at": row.received_at,
            "person": workspace.person_of(row.sender) or row.sender,
            "place": place(workspace, row.chat),
            "was_asked_back": reading["decision"] == "ask",
            "suggestions": list(dict.fromkeys(suggestions)),
            "aliases": swapped(reading["text"], suggestions[0], names) if suggestions else {},
        }

    @route("GET", "/api/misunderstood", answer=_Sentences)
    async def _sentences(self, request: web.Request) -> web.Response:
        """Recent sentences that were not understood or were answered with a question, with what they may mean."""
        viewer = Viewer.of(request, self._bot.engine)
        return as_json({"sentences": await self._store.read(partial(self._missed, viewer))})

    @route("GET", "/api/lessons", answer=_Lessons)
    async def _list(self, request: web.Request) -> web.Response:
        """What has been taught, newest first."""
        viewer, rows = Viewer.of(request, self._bot.engine), await self._store.read(_stored)
        shown = (row for row in rows if row.person == viewer.person or viewer.may_read(f"{row.said}\n{row.means}"))
        return as_json({"lessons": [row._asdict() for row in shown]})

    async def _check_example(self, said: str, means: str) -> str:
        now, meant = await self._read(said), await self._read(means)
        if _is_verdict(said) or not (now.missed or now.decision in ("ask", "confirm")):
            raise Refused("这句话照办已经听得懂了，不能改成别的意思。", "conflict")
        if meant.decision not in ("run", "confirm", "control"):
            raise Refused(f"“{means}”照办也没有完全听懂，请换一句完整的说法。它的回答是：{meant.text}")
        return self._bot.ears.describe(meant.steps) if meant.steps else means

    def _check_alias(self, word: str, name: str) -> str:
        workspace = self._known
        if name not in names_in(workspace):
            raise Refused(f"没有叫“{name}”的联系人、群、员工、订阅源、数据、列或取值。")
        if not 2 <= len(word) <= 20 or word.isdigit():
            raise Refused("别名要有 2 到 20 个字，而且不能只是数字。")
        if clean(word) in Lexicon(self._bot.ears.lessons.laid_over(workspace)).words:
            raise Refused(f"“{word}”已经有别的意思了，请换一个别名。", "conflict")
        return name

    @route("POST", "/api/lessons", body=_Teaching, answer=_Taught)
    async def _teach(self, request: web.Request) -> web.Response:
        """Teaches that a sentence means another, or that a word stands for a name. `ignored` only hides a sentence."""
        lesson, person = _Teaching.model_validate_json(await request.read()), request[CALLER].person
        if not folded(lesson.said):
            raise Refused("要教的话不能是空的。")
        reading = ""
        if lesson.kind == "example":
            reading = await self._check_example(lesson.said, lesson.means)
        elif lesson.kind == "alias":
            reading = await asyncio.to_thread(self._check_alias, lesson.said, lesson.means)

        def teach(tx: Tx) -> int:
            if any(folded(row.said) == folded(lesson.said) for row in _stored(tx.sql)):
                raise Refused("这个说法已经教过了。要改的话，请先删掉原来的。", "conflict")
            row = lesson.model_dump() | {"at": tx.now, "person": person}
            number: int = tx.sql.execute(sa.insert(_rows).returning(_rows.c.id), row).scalar_one()
            journal.record(tx, person, "lesson.taught", lesson.said, lesson.means or "忽略")
            self._publish(tx)
            return number

        return as_json({"id": await self._store.write(teach), "reading": reading})

    @route("DELETE", "/api/lessons/{id:[0-9]{1,15}}")
    async def _forget(self, request: web.Request) -> web.Response:
        """Removes a lesson."""

        def forget(tx: Tx) -> None:
            row = tx.sql.execute(sa.delete(_rows).filter_by(id=int(request.match_info["id"])).returning(_rows)).first()
            if row is None:
                raise Refused("没有这条说法。", "not_found")
            journal.record(tx, request[CALLER].person, "lesson.removed", row.said, row.means)
            self._publish(tx)

        await self._store.write(forget)
        return as_json({})
