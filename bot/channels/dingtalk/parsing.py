"""DingTalk's payloads as `Incoming`. The SDK's own message class is not used: it drops audio and fails on a stub."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, Json
from pydantic.alias_generators import to_camel

from bot.channels.base import Incoming
from bot.channels.dingtalk.cards import typed_click
from skills.addresses import direct_chat

_OVER_QUOTA = "公司本月的钉钉消息额度用完了，我收不到这条消息的内容。请管理员到钉钉开发者后台查看用量。"
_NO_STAFF_ID = "钉钉没有告诉我你是谁。我只能为本企业的成员办事；如果你是，请管理员在钉钉开发者后台发布这个应用。"
_NO_TRANSCRIPT = "这段语音没有识别出文字，请再说一遍，或者打字告诉我。"
_KINDS = {"picture": "图片", "richText": "图片", "file": "文件", "video": "视频"}

_SEGMENT_END = "\0"
_MENTION = re.compile(r"(?<![A-Za-z0-9])@[^\s@\0]+")


class _Payload(BaseModel):
    # A payload holds the session webhook, which must not reach a log by way of an error.
    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True, coerce_numbers_to_str=True)


class _Text(_Payload):
    content: str = ""


class _Segment(_Payload):
    text: str | None = None


class _Content(_Payload):
    rich_text: list[_Segment] = []
    recognition: str | None = None


class _Envelope(_Payload):
    msg_id: str = Field(min_length=1)
    conversation_id: str
    conversation_type: str
    sender_id: str = ""
    sender_staff_id: str | None = None
    sender_nick: str | None = None
    msgtype: str = ""
    text: _Text | None = None
    # Types that nobody has documented may put anything here.
    content: _Content | Any = Field(None, union_mode="left_to_right")
    at_users: list[Any] | None = None
    error_message: str | None = None

    @property
    def in_group(self) -> bool:
        return self.conversation_type != "1"


class _Action(_Payload):
    action_ids: list[str] = Field(min_length=1)
    params: dict[str, Any] | None = None


class _ClickContent(_Payload):
    card_private_data: _Action


class _Click(_Payload):
    user_id: str = Field(min_length=1)
    content: Json[_ClickContent]


def message(payload: dict[str, Any]) -> Incoming:
    envelope = _Envelope.model_validate(payload)
    sender = f"dingtalk:{envelope.sender_staff_id or envelope.sender_id}"
    text = _text(envelope).strip()
    problem = _problem(envelope, text)
    return Incoming(
        chat=f"dingtalk:{envelope.conversation_id}" if envelope.in_group else direct_chat(sender),
        id=envelope.msg_id,
        sender=sender,
        sender_name=envelope.sender_nick or "",
        text=text,
        click=None if problem else typed_click(text),
        problem=problem,
        raw={key: value for key, value in payload.items() if key != "sessionWebhook"},
    )


def click(payload: dict[str, Any], frame_id: str) -> Incoming:
    """A callback names no chat and has no id of its own, so it gets the clicker's 1:1 chat and its frame's id."""
    callback = _Click.model_validate(payload)
    action = callback.content.card_private_data
    sender = f"dingtalk:{callback.user_id}"
    # In a company's own template the action id is the designer's, and the button's value comes as a parameter.
    value = (action.params or {}).get("zhaoban") or action.action_ids[0]
    return Incoming(chat=direct_chat(sender), id=frame_id, sender=sender, click=value, raw=payload)


def _text(envelope: _Envelope) -> str:
    content = envelope.content if isinstance(envelope.content, _Content) else _Content()
    match envelope.msgtype:
        case "text" if envelope.text:
            return envelope.text.content
        case "audio":
            return content.recognition or ""
        case "richText":
            text = _SEGMENT_END.join(segment.text or "" for segment in content.rich_text)
            if envelope.in_group:
                text = _without_bot(text, mentioned=len(envelope.at_users or []))
            return text.replace(_SEGMENT_END, "")
    return ""


def _without_bot(text: str, mentioned: int) -> str:
    """The bot's name is not given. If every mention is still in the text, its own is the opening one or the last."""
    mentions = list(_MENTION.finditer(text))
    if not mentions or len(mentions) < mentioned:
        return text
    opens = not text[: mentions[0].start()].replace(_SEGMENT_END, "").strip()
    bot = mentions[0] if opens else mentions[-1]
    return text[: bot.start()] + text[bot.end() :]


def _problem(envelope: _Envelope, text: str) -> str | None:
    if envelope.error_message and not text:
        return _OVER_QUOTA
    if not envelope.sender_staff_id:
        return _NO_STAFF_ID
    if text or (envelope.msgtype == "text" and envelope.text):
        return None
    if envelope.msgtype == "audio":
        return _NO_TRANSCRIPT
    return f"我还看不了{_KINDS.get(envelope.msgtype, '这种消息')}，请用文字告诉我要做什么。"
