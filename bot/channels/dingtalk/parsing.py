"""DingTalk's payloads as `Incoming`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bot.channels.base import Attachment, Incoming, Quote, sent_time
from bot.channels.dingtalk import markup
from bot.channels.dingtalk.cards import typed_click
from bot.channels.dingtalk.payloads import Click, Content, Envelope, Replied
from bot.channels.frames import mended
from skills.addresses import direct_chat

_OVER_QUOTA = "公司本月的钉钉消息额度用完了，我收不到这条消息的内容。请管理员到钉钉开发者后台查看用量。"
_NO_STAFF_ID = "钉钉没有告诉我你是谁。我只能为本企业的成员办事；如果你是，请管理员在钉钉开发者后台发布这个应用。"
_NO_QUOTE = "钉钉没有把你引用的内容交给我。如果是语音或文件，请私聊直接发给我；如果是文字，请直接说要做什么。"
_OWN_QUOTE_UNKNOWN = "钉钉没有告诉我你引用的是我的哪条消息。请引用我发的文件，或者直接说要做什么。"
_NOT_HANDED_OVER = {
    "audio": "钉钉没有把这段语音交给我，请再说一遍，或者打字告诉我。",
    "file": "钉钉没有把这个文件交给我，请再发一次。",
}
_KINDS = {"picture": "图片", "richText": "图片", "video": "视频"}

_SEGMENT_END = "\0"
_MENTION = re.compile(r"(?<![A-Za-z0-9])@[^\s@\0]+")


@dataclass(frozen=True)
class Arrival:
    """A message, with what only the channel needs of it."""

    incoming: Incoming
    webhook: str = field(repr=False)
    webhook_expires: float
    is_over_quota: bool
    has_unseen_picture: bool


def message(payload: dict[str, Any]) -> Arrival:
    payload = mended(payload)
    envelope = Envelope.model_validate(payload)
    sender = f"dingtalk:{envelope.staff_id or envelope.sender_id}"
    text, replied = _text(envelope).strip(), _replied(envelope)
    if replied:
        attachment, quote = _attachment(replied.msg_type, replied.content), _quote(envelope, replied)
    else:
        attachment, quote = _attachment(envelope.msgtype, envelope.content), None

    is_over_quota = bool(envelope.error_message) and not (text or attachment)
    if is_over_quota or not envelope.staff_id:
        problem: str | None = _OVER_QUOTA if is_over_quota else _NO_STAFF_ID
    elif replied and quote:
        problem = None if attachment or quote.text or quote.receipts else _missing_quote(envelope, replied)
    else:
        problem = None if text or attachment or envelope.text else _unreadable(envelope.msgtype)

    has_picture = not problem and (replied or envelope).content.has_picture
    incoming = Incoming(
        chat=f"dingtalk:{envelope.conversation_id}" if envelope.in_group else direct_chat(sender),
        chat_name=envelope.conversation_title,
        id=envelope.msg_id,
        sender=sender,
        sender_name=envelope.sender_nick,
        sent_at=sent_time(payload.get("createAt")),
        text=text,
        attachment=attachment,
        # Beside a picture 这个 means the picture, as it would a quote, and never the sender's last result.
        quote=quote or (Quote() if has_picture else None),
        click=None if problem else typed_click(text),
        problem=problem,
        raw={key: value for key, value in payload.items() if key != "sessionWebhook"},
    )
    expires = envelope.session_webhook_expired_time / 1000
    return Arrival(incoming, envelope.session_webhook, expires, is_over_quota, has_picture)


def click(payload: dict[str, Any], frame_id: str) -> Incoming:
    """A callback names no chat and has no id of its own, so it gets the clicker's 1:1 chat and its frame's id."""
    payload = mended(payload)
    callback = Click.model_validate(payload)
    action = callback.content.card_private_data
    sender = f"dingtalk:{callback.user_id}"
    # In a company's own template the action id is the designer's, and the button's value comes as a parameter.
    value = (action.params or {}).get("zhaoban") or action.action_ids[0]
    return Incoming(chat=direct_chat(sender), id=frame_id, sender=sender, click=value, raw=payload)


def _text(envelope: Envelope) -> str:
    if envelope.msgtype != "richText":
        return envelope.text.content if envelope.text else ""
    text = _SEGMENT_END.join(segment.words for segment in envelope.content.rich_text)
    if envelope.in_group:
        text = _without_bot(text, mentioned=len(envelope.at_users))
    return text.replace(_SEGMENT_END, "")


def _without_bot(text: str, mentioned: int) -> str:
    """The bot's name is not given. If every mention is still in the text, its own is the opening one or the last."""
    mentions = list(_MENTION.finditer(text))
    if not mentions or len(mentions) < mentioned:
        return text
    opens = not text[: mentions[0].start()].replace(_SEGMENT_END, "").strip()
    bot = mentions[0] if opens else mentions[-1]
    return text[: bot.start()] + text[bot.end() :]


def _attachment(kind: str, content: Content) -> Attachment | None:
    handle, transcript = {"code": content.download_code}, content.recognition.strip()
    if kind == "audio" and (content.download_code or transcript):
        return Attachment(kind="voice", name="语音", transcript=transcript, handle=handle)
    if kind == "file" and content.download_code:
        return Attachment(kind="file", name=content.file_name or "文件", handle=handle)
    return None


def _replied(envelope: Envelope) -> Replied | None:
    text = envelope.text
    return (text.replied_msg or Replied()) if text and (text.is_reply_msg or text.replied_msg) else None


def _is_ours(envelope: Envelope, replied: Replied) -> bool:
    return bool(envelope.original_process_query_key) or replied.sender_id == envelope.chatbot_user_id != ""


def _quote(envelope: Envelope, replied: Replied) -> Quote:
    content = replied.content
    text = content.words or "".join(segment.words for segment in content.rich_text)
    text = text or "\n".join(_card_lines(content.card_content))
    if replied.msg_type == "unknownMsgType":  # At most a notice that the type is not supported.
        text = ""
    key = envelope.original_process_query_key
    return Quote(
        text=markup.original(text) if _is_ours(envelope, replied) else text.strip(), receipts=[key] if key else []
    )


def _card_lines(node: object) -> Iterator[str]:
    match node:
        case {"elementType": "TEXT", "value": str(line)}:
            yield line
        case {"children": list(children)} | list(children):
            for child in children:
                yield from _card_lines(child)


def _missing_quote(envelope: Envelope, replied: Replied) -> str:
    if _is_ours(envelope, replied):
        return _OWN_QUOTE_UNKNOWN
    return _unreadable(replied.msg_type) if replied.msg_type in _KINDS else _NO_QUOTE


def _unreadable(kind: str) -> str:
    return _NOT_HANDED_OVER.get(kind) or f"我还看不了{_KINDS.get(kind, '这种消息')}，请用文字告诉我要做什么。"
