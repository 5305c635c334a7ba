"""The fields of a message that quotes another, in each form that people have reported."""

import time
import uuid

from tests.emulators.dingtalk.state import BOT

_SOMEONE = "$:LWCP_v1:$someone"
_UNKNOWN = "unknownMsgType", {"unknownMsgType": "暂不支持该类型的消息"}


def of_text(state, text):
    return _fields("text", {state.switches.quoted_text_key: text})


def of_voice(state, data, recognition):
    if state.switches.quoted_voice == "unknown":
        return _fields(*_UNKNOWN)
    heard = {"recognition": recognition} if state.switches.quoted_voice == "recognition" and recognition else {}
    return _fields("audio", {"downloadCode": state.download_code(data), **heard})


def of_file(state, name, data, sender=_SOMEONE):
    if state.switches.quoted_file == "unknown":
        return _fields(*_UNKNOWN, sender)
    return _fields("file", {"downloadCode": state.download_code(data), "fileName": name}, sender)


def of_bot_message(state, message):
    if message.is_image:
        fields = _fields("picture", {"downloadCode": state.download_code(message.files[0][1])}, BOT)
    elif message.files:
        fields = of_file(state, *message.files[0], BOT)
    elif message.card or state.switches.quoted_markdown == "nothing":
        fields = _fields("interactiveCard", None, BOT)
    elif state.switches.quoted_markdown == "tree":
        lines = [{"elementType": "TEXT", "value": line} for line in message.text.splitlines()]
        fields = _fields("interactiveCard", {"cardContent": [{"elementType": "LIST", "children": lines}]}, BOT)
    else:
        fields = _fields("markdown", {"text": message.source}, BOT)
    return fields | ({"originalProcessQueryKey": message.receipt} if message.receipt else {})


def _fields(kind, content, sender=_SOMEONE):
    replied = {
        "msgType": kind,
        "msgId": f"msg{uuid.uuid4().hex}",
        "senderId": sender,
        "createdAt": int(time.time() * 1000),
    }
    return {"repliedMsg": replied | ({"content": content} if content else {}), "originalMsgId": replied["msgId"]}
