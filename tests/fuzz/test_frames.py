"""Whatever a platform pushes is refused, or becomes a message that can be stored and read back."""

import copy
import json
from contextlib import suppress

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from bot.channels.base import Incoming
from bot.channels.dingtalk import parsing as dingtalk
from bot.channels.wecom import callback
from bot.channels.wecom import parsing as wecom
from bot.channels.wecom.crypto import Seal
from tests.fuzz.seeded import salad, seeded

HALF_AN_EMOJI = "\ud83d"
WORDS = salad(
    ["@照办", "@", " ", "批准", "\0", "\\", "&lt;", HALF_AN_EMOJI, "text", "richText", "audio", "file", "1"], 4
)
DEEP = st.sampled_from([150, 220, 400]).map(lambda depth: json.loads("[" * depth + "]" * depth))
ODD = st.sampled_from([None, True, 0, -1, 10**30, 1.5, float("nan"), float("inf"), [], {}, [None], [{}], [[]]])
VALUES = st.one_of(WORDS, ODD, DEEP, st.dictionaries(WORDS, ODD, max_size=1))

CONTENT = {"text": "一", "richText": [{"text": "@照办"}, {"type": "picture"}], "downloadCode": "d", "recognition": "二"}
CARD = {"cardContent": [{"children": [{"elementType": "TEXT", "value": "三"}]}]}
DING = {"msgId": "m", "conversationId": "c", "conversationType": "2", "senderStaffId": "li", "senderNick": "李"}
DING |= {"sessionWebhookExpiredTime": 1, "atUsers": [{}], "originalProcessQueryKey": "k"}
DING_MESSAGES = [
    DING | {"msgtype": "text", "text": {"content": "在吗", "repliedMsg": {"msgType": "audio", "content": content}}}
    for content in (CONTENT, CARD)
] + [DING | {"msgtype": kind, "content": CONTENT} for kind in ("richText", "audio", "file")]
DING_CLICK = {"userId": "li", "content": {"cardPrivateData": {"actionIds": ["a"], "params": {"zhaoban": "b"}}}}
WE = {"msgid": "m", "chatid": "c", "chattype": "group", "from": {"userid": "li"}}
WE_MESSAGES = [
    WE
    | {"msgtype": "text", "text": {"content": "@照办 在吗"}, "quote": {"msgtype": "voice", "voice": {"content": "一"}}},
    WE
    | {"msgtype": "mixed", "mixed": {"msg_item": [{"text": {"content": "一"}}]}, "quote": {"text": {"content": "二"}}},
    WE | {"msgtype": "file", "file": {"url": "u", "aeskey": "k"}},
    WE | {"event": {"template_card_event": {"event_key": "k", "task_id": "t"}}},
]
APP_FIELDS = ["FromUserName", "MsgType", "Content", "MediaId", "Format", "Event", "EventKey", "TaskId", "ResponseCode"]


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@st.composite
def damaged(draw, samples):
    payload = copy.deepcopy(draw(st.sampled_from(samples)))
    spots = places(payload)
    for index in draw(st.lists(st.integers(0, len(spots) - 1), min_size=1, max_size=3)):
        holder, key = spots[index]
        holder[key] = draw(VALUES)
    return payload


def assert_storable(message):
    stored = Incoming.model_validate_json(message.model_dump_json())
    assert (stored.chat, stored.id, stored.text, stored.click) == (
        message.chat,
        message.id,
        message.text,
        message.click,
    )


@seeded(100)
@given(damaged(DING_MESSAGES))
def test_dingtalk_messages(payload):
    try:
        message = dingtalk.message(payload).incoming
    except ValidationError:
        return
    assert_storable(message)
    assert message.problem or message.sender != "dingtalk:"


@seeded(40)
@given(damaged([DING_CLICK]))
def test_dingtalk_clicks(payload):
    try:
        click = dingtalk.click(payload | {"content": json.dumps(payload["content"])}, "frame")
    except ValidationError:
        return
    assert_storable(click)


@seeded(100)
@given(damaged(WE_MESSAGES))
def test_wecom_messages(payload):
    try:
        heard = wecom.from_bot("req", payload, "照办")
    except ValidationError:
        return
    if heard:
        assert_storable(heard[0])
        assert heard[0].problem or heard[0].sender != "wecom:?"


def test_half_an_emoji_costs_no_words():
    text = f"查库存{HALF_AN_EMOJI}"
    assert dingtalk.message(DING | {"msgtype": "text", "text": {"content": text}}).incoming.text.startswith("查库存")
    assert wecom.from_bot("req", WE | {"text": {"content": text}}, "照办")[0].text.startswith("查库存")


@seeded(60)
@given(
    st.sampled_from(["", '<?xml version="1.0" encoding="gbk"?>', '<?xml version="1.0" encoding="x"?>', "<!DOCTYPE a>"]),
    st.dictionaries(st.sampled_from(APP_FIELDS), salad("text voice event template_card_event &#0; &#xd83d; <a/> &", 2)),
)
def test_wecom_app_messages(prolog, fields):
    xml = f"{prolog}<xml>{''.join(f'<{name}>{text}</{name}>' for name, text in fields.items())}</xml>"
    with suppress(web.HTTPBadRequest):
        if heard := wecom.from_app(callback._fields(xml.encode())):
            assert_storable(heard[0])


@seeded(20)
@given(WORDS, WORDS, WORDS)
def test_nothing_unsigned_is_opened(sealed, signature, nonce):
    with pytest.raises(ValueError, match=r"signature|surrogate"):
        Seal("token", "A" * 43, "corp").open(sealed, signature=signature, timestamp="1", nonce=nonce)
