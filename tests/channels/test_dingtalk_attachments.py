import pytest

from bot.channels.base import Quote, Unavailable
from bot.channels.dingtalk import transport
from tests.emulators.dingtalk.harness import BUTTONS, GROUP, bot_fixture, ding_fixture  # noqa: F401

RESULT = "*华东* <1> & a_b_c\n  1. 见 http://a.cn\n@李总"


@pytest.mark.parametrize("recognition", ["看看库存", ""])
def test_a_memo_comes_with_its_transcript_and_its_bytes(ding, bot, recognition):
    ding.say_voice("li", b"#!AMR\n", recognition)
    (incoming,) = bot.stored
    assert (incoming.attachment.kind, incoming.attachment.transcript) == ("voice", recognition)
    assert (incoming.text, incoming.problem, bot.download()[1]) == ("", None, b"#!AMR\n")


def test_a_file_is_downloaded_past_a_stale_token_and_a_bad_gateway(ding, bot):
    ding.say_file("li", "销售.xlsx", b"workbook")
    bot.send(text="收到")
    ding.expire_token()
    ding.answer("fetch", 502, "Bad Gateway")
    assert bot.download() == ("销售.xlsx", b"workbook")


@pytest.mark.parametrize(
    ("switch", "said"),
    [
        ({"download_code_seconds": 0}, "失效"),
        ({"scopes": set()}, "qyapi_robot_sendmsg"),
        ({"used_up": {"calls"}}, "额度"),
        ({}, "上限"),
    ],
)
def test_a_file_that_cannot_be_had_says_why(ding, bot, monkeypatch, switch, said):
    monkeypatch.setattr(transport, "MAX_ATTACHMENT_BYTES", 7)
    vars(ding.switches).update(switch)
    ding.say_file("li", "销售.xlsx", b"workbook")
    with pytest.raises(Unavailable, match=said):
        bot.download()


def test_a_quoted_file_or_memo_is_an_attachment(ding, bot):
    ding.quote_file(GROUP, "wang", "销售.xlsx", b"workbook", "按地区汇总")
    assert (bot.stored[0].text, bot.stored[0].chat_name) == ("按地区汇总", "测试群")
    assert bot.download() == ("销售.xlsx", b"workbook")
    for variant, transcript in [("code", ""), ("recognition", "看看库存")]:
        ding.switches.quoted_voice = variant
        ding.quote_voice(GROUP, "wang", b"OggS", "", "看看库存")
        incoming = bot.stored[-1]
        assert (incoming.attachment.transcript, incoming.problem, bot.download()[1]) == (transcript, None, b"OggS")


def test_a_quote_that_is_not_handed_over_is_a_problem(ding, bot):
    vars(ding.switches).update(quoted_voice="unknown", quoted_file="unknown")
    ding.quote_voice(GROUP, "wang", b"OggS", "照办")
    ding.quote_file(GROUP, "wang", "销售.xlsx", b"workbook", "发给财务")
    for replied in (None, "junk", {"msgType": "audio", "content": []}):
        ding.deliver(GROUP, "wang", msgtype="text", text={"content": "照办", "isReplyMsg": True, "repliedMsg": replied})
    assert ["私聊" in incoming.problem for incoming in bot.stored] == [True] * 5
    picture = {"msgType": "picture", "content": {"downloadCode": "c"}}
    ding.deliver(GROUP, "wang", msgtype="text", text={"content": "照办", "isReplyMsg": True, "repliedMsg": picture})
    assert "图片" in bot.stored[-1].problem


@pytest.mark.parametrize("key", ["text", "content"])
def test_a_persons_words_are_quoted_untouched(ding, bot, key):
    ding.switches.quoted_text_key = key
    ding.quote_text(GROUP, "wang", "a\\*b &lt;\n@li", "照办")
    assert (bot.stored[0].quote, bot.stored[0].problem) == (Quote(text="a\\*b &lt;\n@li"), None)


def test_a_quote_names_the_id_that_the_send_gave(ding, bot):
    vars(ding.switches).update(quoted_markdown="nothing", quoted_file="unknown")
    receipts = bot.send(text="一", files=[bot.file("a.pdf", b"pdf")]) + bot.send(text="二", buttons=BUTTONS, card="c")
    for message in ding.messages(GROUP):
        ding.quote(GROUP, "wang", message, "发给财务")
    assert len(set(receipts)) == 3
    assert [(each.quote.receipts, each.problem) for each in bot.stored] == [([each], None) for each in receipts]


def test_a_reply_through_the_webhook_is_known_by_its_words_or_not_at_all(ding, bot):
    ding.say(GROUP, "wang", "在吗")
    assert bot.send(text=RESULT, mentions=["dingtalk:wang"]) == [None]
    bot.send(text="华东：1\n华北：2")
    result, simple = ding.messages(GROUP)
    ding.quote(GROUP, "li", result, "发给财务")
    assert bot.stored[-1].quote == Quote(text=RESULT)
    ding.switches.quoted_markdown = "tree"
    ding.quote(GROUP, "li", simple, "发给财务")
    assert bot.stored[-1].quote == Quote(text=simple.text)
    ding.switches.quoted_markdown = "nothing"
    ding.quote(GROUP, "li", result, "发给财务")
    assert "哪条消息" in bot.stored[-1].problem


@pytest.mark.parametrize("card", [{}, {"buttons": BUTTONS, "card": "c"}], ids=["message", "card"])
def test_the_answer_to_words_beside_a_picture_says_that_it_was_not_seen(ding, bot, card):
    content = {"richText": [{"text": "把这个发给财务"}, {"type": "picture", "downloadCode": "c"}]}
    ding.deliver(GROUP, "wang", msgtype="richText", content=content)
    assert (bot.stored[0].text, bot.stored[0].quote) == ("把这个发给财务", Quote())
    bot.send(text="发什么？", **card)
    bot.send(text="好的")
    assert ["图片" in message.text for message in ding.messages(GROUP)] == [True, False]


def test_a_redelivery_has_the_same_id(ding, bot):
    ding.switches.redelivers = True
    msg_id = ding.say_file("li", "销售.xlsx", b"workbook")
    assert [incoming.id for incoming in bot.stored] == [msg_id] * 2


def test_another_companys_staff_id_is_not_ours(ding, bot):
    ding.deliver(GROUP, "li", msgtype="text", text={"content": "批准 41"}, senderCorpId="another")
    assert bot.stored[0].sender != "dingtalk:li"
    assert "本企业" in bot.stored[0].problem
