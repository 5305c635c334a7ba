"""The AI bot's callbacks and the app's messages as `Incoming`."""

import hashlib
import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot.channels import plain
from bot.channels.base import Attachment, Incoming, Quote, sent_time
from bot.channels.frames import mended
from bot.channels.wecom.cards import Click
from skills.addresses import direct_chat

_NO_SENDER = "企业微信没有告诉我这条消息是谁发的。请单聊发给我。"
_NOT_ORDINARY = "这条消息是别处转来的，我没有处理。请直接和我单聊，或在群里 @我。"
_NO_TRANSCRIPT = "企业微信没有给我这段语音的文字。请单聊再说一遍，或者打字告诉我。"
_KINDS = {"image": "图片", "mixed": "图片", "video": "视频"}
_SECRET_KEYS = ("url", "aeskey", "response_url", "ResponseCode", "PicUrl")
_STOPS = "，。：；、！？,:;!?"
_MENTION = re.compile(rf"@(?![A-Za-z0-9-]+\.[A-Za-z0-9])[^\s@{_STOPS}]+")


class _Payload(BaseModel):
    # A payload holds addresses and keys, which must not reach a log by way of an error.
    model_config = ConfigDict(hide_input_in_errors=True, coerce_numbers_to_str=True)


class _Words(_Payload):
    content: str = ""


class _File(_Payload):
    url: str = ""
    aeskey: str = ""


class _Mixed(_Payload):
    msg_item: list["_Content"] = []


class _Content(_Payload):
    msgtype: str = ""
    text: _Words | None = None
    voice: _Words | None = None
    mixed: _Mixed | None = None
    file: _File | None = None

    @property
    def words(self) -> str:
        items = self.mixed.msg_item if self.mixed else [self]
        return "\n".join(item.text.content for item in items if item.text)

    @property
    def attachment(self) -> Attachment | None:
        if self.voice and self.voice.content.strip():
            return Attachment(kind="voice", transcript=self.voice.content.strip())
        return Attachment(kind="file", handle=self.file.model_dump()) if self.file else None

    @property
    def problem(self) -> str | None:
        if self.msgtype == "text" or self.words.strip() or self.attachment:
            return None
        return _NO_TRANSCRIPT if self.msgtype == "voice" else _unreadable(self.msgtype)


class _Sender(_Payload):
    userid: str = ""


class _CardEvent(_Payload):
    event_key: str = Field(min_length=1)
    task_id: str


class _Event(_Payload):
    template_card_event: _CardEvent | None = None


class _Said(_Content):
    quote: _Content | None = None


class _Callback(_Payload):
    msgid: str = Field(min_length=1)
    chatid: str | None = None
    chattype: str = ""
    sender: _Sender = Field(_Sender(), alias="from")
    event: _Event | None = None
    compat_info: Any = None


def from_bot(req_id: str, body: dict[str, Any], bot_name: str) -> tuple[Incoming, Click | None] | None:
    """`None` for an event that asks for nothing."""
    body = mended(body)
    callback = _Callback.model_validate(body)
    sender = f"wecom:{callback.sender.userid or '?'}"
    in_group = bool(callback.chatid) and callback.chattype != "single"
    chat = f"wecom:{callback.chatid}" if in_group else direct_chat(sender)
    sent_at = sent_time(body.get("create_time"))
    incoming = Incoming(chat=chat, id=callback.msgid, sender=sender, sent_at=sent_at, raw=_without_secrets(body))
    if callback.event:
        if not (card := callback.event.template_card_event):
            return None
        clicked = {"click": card.event_key, "problem": None if callback.sender.userid else _NO_SENDER}
        return incoming.model_copy(update=clicked), Click(card.task_id, req_id=req_id)
    try:
        said = _Said.model_validate(body)
    except ValidationError:
        said = _Said()  # Its sender is told that it cannot be read.
    quoted = said.quote or _Content(msgtype="text")
    problem = _NOT_ORDINARY if callback.compat_info else said.problem or quoted.problem
    content = {
        "text": (_without_bot(said.words, bot_name) if in_group else said.words).strip(),
        "attachment": said.attachment or quoted.attachment,
        "quote": Quote(text=plain.unescape(quoted.words)) if quoted.words else None,
        "problem": problem if callback.sender.userid else _NO_SENDER,
    }
    return incoming.model_copy(update=content), None


def from_app(fields: dict[str, str]) -> tuple[Incoming, Click | None] | None:
    """`None` for an event that asks for nothing."""
    sender, click = f"wecom:{fields.get('FromUserName')}", None
    content: dict[str, Any]
    match fields:
        case {"Event": "template_card_event", "EventKey": value, "TaskId": task_id, "ResponseCode": code}:
            content, click = {"click": value}, Click(task_id, response_code=code)
        case {"MsgType": "event"}:
            return None
        case {"MsgType": "text", "Content": text}:
            content = {"text": text.strip()}
        case {"MsgType": "voice", "MediaId": media_id, "Format": form}:
            name = "语音.amr" if form.lower() == "amr" else "语音"
            content = {"attachment": Attachment(kind="voice", name=name, handle={"media_id": media_id})}
        case _:
            content = {"problem": _unreadable(fields.get("MsgType", ""))}
    raw, content["sent_at"] = _without_secrets(fields), sent_time(fields.get("CreateTime"))
    # An event has no id, but comes again with the same sender, time and button.
    message_id = fields.get("MsgId") or hashlib.sha256(repr(sorted(raw.items())).encode()).hexdigest()[:32]
    return Incoming(chat=direct_chat(sender), id=message_id, sender=sender, raw=raw, **content), click


def _unreadable(kind: str) -> str:
    return f"我还看不了{_KINDS.get(kind, '这种消息')}，请用文字告诉我要做什么。"


def _without_bot(text: str, bot_name: str) -> str:
    """WeCom does not mark the bot's own @. Failing its name, it is the opening mention, or else the last."""
    mentions = list(_MENTION.finditer(text))
    own = re.search(rf"@{re.escape(bot_name)}(?![^\s{_STOPS}])", text)
    if not own and len(mentions) == 1 and mentions[0].span() == (0, len(text)):
        # The space after the name was deleted. Dropping the words too would leave a quote to be obeyed.
        own = re.match(rf"@{re.escape(bot_name)}", text)
    if not own and mentions:
        own = mentions[-1] if text[: mentions[0].start()].strip() else mentions[0]
    return (text[: own.start()] + text[own.end() :]).lstrip(_STOPS) if own else text


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(inner) for key, inner in value.items() if key not in _SECRET_KEYS}
    return [_without_secrets(inner) for inner in value] if isinstance(value, list) else value
