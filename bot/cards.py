"""Messages with buttons. An open question is a row, so it outlasts a restart."""

import re
import secrets
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel

from bot import tables
from bot.channels.base import Button, Outgoing
from bot.inbox import last_spoke_at
from bot.outbox import MAX_TEXT, Outbox
from engine.events import Choice
from engine.plan import Origin
from engine.store import Tx
from nlu.reading import Reading, Shown
from skills.addresses import channel_of
from skills.values import File

CODE_REST_SECONDS = 7 * 86400
"""A code is not given out again this soon, so that a late typed answer cannot hit another question."""

YES_SECONDS = 600

_YES = re.compile("(?:对的?|是的?|确[认定]|没错|嗯+)[，,。！! 啊]*")
_TYPED = re.compile(r"(?P<label>[^\W\d]{2,6})[\s#＃:：]*(?P<code>\d{4,8})?(?:\s+(?P<rest>.+?))?[。！!]?", re.DOTALL)
_SAME = {"同意": "批准", "通过": "批准", "不同意": "拒绝", "驳回": "拒绝"}
_rows = tables.cards
_ADD = sa.insert(_rows)
_CLOSE = (
    sa.update(_rows).filter_by(is_open=True).values(is_open=False).returning(_rows.c.name, _rows.c.chat, _rows.c.body)
)
_CLOSE_OWN = _CLOSE.filter_by(chat=sa.bindparam("at"), person=sa.bindparam("whose"), hold=None)


class Option(BaseModel):
    label: str
    says: str | None = None
    """Either something that the card's person says by clicking,"""
    choice: Choice | None = None
    """or a decision about a run. With neither, it asks how to change parameters."""
    run: str | None = None
    verdict: Literal["member", "approver", "link", "ignore"] | None = None
    """On a card about a newcomer, in place of all those."""


class _Body(BaseModel):
    text: str
    options: list[Option]
    context: str = ""


@dataclass(frozen=True)
class Answer:
    """A click, or the same typed."""

    card: str
    chat: str
    person: str | None
    hold: str | None
    code: str | None
    is_open: bool
    context: str
    """The digest of the conversation that the card's question belongs to."""
    option: Option
    rest: str = ""


@dataclass(frozen=True)
class Reply:
    text: str
    options: list[Option] = field(default_factory=list)
    can_be_typed: bool = False
    """The card is given a code."""
    shown: Shown | None = None
    files: list[File] = field(default_factory=list)
    about: str | None = None
    """The run that someone who quotes it carries on from."""
    before: str | None = None
    """A run that has just put its card into the chat, which must be read after this."""

    @classmethod
    def of(cls, reading: Reading) -> "Reply":
        return cls(reading.text, [Option(label=each.label, says=each.says) for each in reading.choices])


def _answer(row: sa.Row[Any], body: _Body, option: Option, rest: str = "") -> Answer:
    return Answer(row.name, row.chat, row.person, row.hold, row.code, row.is_open, body.context, option, rest)


def _typed(text: str) -> re.Match[str] | None:
    return _TYPED.fullmatch(text.strip()) if len(text) <= 2000 else None


class Cards:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def code_for(self, tx: Tx, hold: str) -> str:
        return tx.sql.scalar(sa.select(_rows.c.code).filter_by(hold=hold).limit(1)) or self.new_code(tx)

    def new_code(self, tx: Tx) -> str:
        in_use = _rows.c.is_open | (_rows.c.created_at > tx.now - CODE_REST_SECONDS)
        for attempt in range(50):
            least = 10 ** (3 + attempt // 10)
            code = str(least + secrets.randbelow(9 * least))
            if not tx.sql.scalar(sa.select(_rows.c.name).filter_by(code=code).where(in_use).limit(1)):
                break
        return str(code)

    def post(
        self,
        tx: Tx,
        message: Outgoing,
        options: list[Option],
        *,
        person: str | None = None,
        advice: str = "",
        context: str = "",
        hold: str | None = None,
        code: str | None = None,
        run: str | None = None,
        fallback: str | None = None,
    ) -> None:
        """`advice` says how to answer, and goes with the buttons when the card closes."""
        if options:
            name = "c" + secrets.token_hex(12)
            body = _Body(text=message.text[: MAX_TEXT - 200], options=options, context=context).model_dump_json()
            row = {"name": name, "chat": message.chat, "person": person, "hold": hold, "code": code, "body": body}
            tx.sql.execute(_ADD, row | {"created_at": tx.now, "is_open": True})
            buttons = [Button(label=option.label, value=f"{name}.{index}") for index, option in enumerate(options)]
            if self._outbox.needs_mention(message.chat):
                advice += "\n在群里打字回复时要 @我，我才听得到。"
            text = f"{message.text}\n\n{advice.strip()}".strip()
            message = message.model_copy(update={"text": text, "buttons": buttons, "card": name})
        self._outbox.post(tx, message, run=run, fallback=fallback)

    def reply(self, tx: Tx, origin: Origin, reply: Reply, context: str = "") -> None:
        assert origin.chat
        mentions = [origin.account] if origin.account else []
        message = Outgoing(chat=origin.chat, text=reply.text, files=reply.files, mentions=mentions)
        code = self.new_code(tx) if reply.can_be_typed else None
        advice = f"请点按钮，或者带上编号回复：“{reply.options[0].label} {code}”。" if code else ""
        self.post(
            tx, message, reply.options, person=origin.person, advice=advice, context=context, code=code, run=reply.about
        )
        if reply.before:
            self._outbox.put_last(tx, origin.chat, reply.before)

    def chats_of(self, tx: Tx, hold: str) -> set[str]:
        return set(tx.sql.scalars(sa.select(_rows.c.chat).filter_by(hold=hold)))

    def close(self, tx: Tx, footer: str, **which: str | None) -> None:
        self._show_closed(tx, footer, tx.sql.execute(_CLOSE.filter_by(**which)))

    def close_questions(self, tx: Tx, origin: Origin) -> None:
        """Those of a conversation that has moved on."""
        self._show_closed(tx, "", tx.sql.execute(_CLOSE_OWN, {"at": origin.chat, "whose": origin.person}))

    def _show_closed(self, tx: Tx, footer: str, closed: sa.Result[Any]) -> None:
        for row in closed.all():
            if not footer and channel_of(row.chat) != "web":
                continue  # On a platform it would cost a message to say nothing.
            text = _Body.model_validate_json(row.body).text
            self._outbox.post(tx, Outgoing(chat=row.chat, closes=row.name, text=f"{text}\n\n{footer}".strip()))

    def clicked(self, tx: Tx, value: str) -> Answer | None:
        match = re.fullmatch(r"(c[0-9a-f]{24})\.([0-9]{1,2})", value)
        row = match and tx.sql.execute(sa.select(_rows).filter_by(name=match[1])).first()
        if not match or not row:
            return None
        body = _Body.model_validate_json(row.body)
        return _answer(row, body, body.options[int(match[2])]) if int(match[2]) < len(body.options) else None

    def typed(self, tx: Tx, text: str, chat: str, quoted: str | None = None) -> Answer | None:
        """Reads `批准 1234`, or just `批准` in reply to the card `quoted`."""
        match = _typed(text)
        if match and match["code"]:
            query = sa.select(_rows).filter_by(code=str(int(match["code"])))
        elif match and quoted:
            query = sa.select(_rows).filter_by(name=quoted).where(_rows.c.code.is_not(None))
        else:
            return None
        label = _SAME.get(match["label"], match["label"])
        for row in tx.sql.execute(query.order_by(_rows.c.is_open.desc(), (_rows.c.chat == chat).desc())):
            body = _Body.model_validate_json(row.body)
            for option in body.options:
                # Words after the code could be a condition, which a yes must not drop.
                if option.label == label and (not match["rest"] or option.choice in (None, "reject")):
                    return _answer(row, body, option, match["rest"] or "")
        return None

    def agreed(self, tx: Tx, origin: Origin) -> Answer | None:
        """A plain yes, straight after 你是想取消这件事吗."""
        if not _YES.fullmatch(origin.text.strip()):
            return None
        own = sa.select(_rows).filter_by(is_open=True, chat=origin.chat, person=origin.person, hold=None)
        since = max(last_spoke_at(tx, origin), tx.now - YES_SECONDS)
        for row in tx.sql.execute(own.where(_rows.c.code.is_not(None), _rows.c.created_at >= since)):
            body = _Body.model_validate_json(row.body)
            if len(body.options) == 1 and body.options[0].choice:
                return _answer(row, body, body.options[0])
        return None

    def hint(self, tx: Tx, text: str, chat: str) -> str | None:
        """For words that look like an answer to an approval, and that `typed` has not taken for one."""
        match = _typed(text)
        if not match or (label := _SAME.get(match["label"], match["label"])) not in ("批准", "拒绝"):
            return None
        which = {"code": match["code"]} if match["code"] else {"chat": chat}
        rows = tx.sql.execute(sa.select(_rows).filter_by(is_open=True, **which).where(_rows.c.code.is_not(None)))
        codes = [row.code for row in rows if _Body.model_validate_json(row.body).options[0].label == "批准"]
        if not codes:
            return f"没有编号 {match['code']} 的审批在等着，请核对一下卡片上的编号。" if match["code"] else None
        if match["code"]:
            return f"还没有批准，因为批准不能带条件。请回复“批准 {codes[0]}”或“拒绝 {codes[0]}”。"
        return f"还没有{label}。请点卡片上的按钮，或者带上卡片的编号回复，比如“{label} {codes[-1]}”。"
