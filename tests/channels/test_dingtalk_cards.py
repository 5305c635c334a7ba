import threading

import pytest

from bot.channels.base import Button, NoAnswer, Undelivered
from tests.emulators.dingtalk import PUBLIC_TEMPLATE
from tests.emulators.dingtalk.harness import (  # noqa: F401
    BUTTONS,
    CHAT,
    GROUP,
    RunningChannel,
    bot_fixture,
    ding_fixture,
    wait_until,
)

QUESTION = "要删除 2 个文件吗？\n回复“批准 41”也可以"
ASK = {"text": QUESTION, "buttons": BUTTONS, "card": "approval-41"}


@pytest.mark.parametrize(("chat", "where"), [(CHAT, GROUP), ("dingtalk:@li", "li")])
def test_a_card_is_clicked_and_closed_after_a_restart(ding, tmp_path, chat, where):
    with RunningChannel(ding, tmp_path) as before:
        before.send(chat, **ASK)
    (card,) = ding.messages(where)
    assert (card.text, card.buttons, card.forwardable) == (QUESTION, ["批准", "拒绝"], False)

    ding.drop()
    with RunningChannel(ding, tmp_path) as after:
        ding.wait_connected()
        ding.click(card, "拒绝", "li")
        ding.click(card, "批准", "wang")
        after.send(chat, closes="approval-41", text="李总已拒绝")
    first, second = after.stored
    assert (first.click, first.sender, first.chat) == ("no:41", "dingtalk:li", "dingtalk:@li")
    assert (second.click, second.sender) == ("yes:41", "dingtalk:wang")
    assert first.id != second.id
    assert [(message.text, message.buttons) for message in ding.messages(where)] == [("李总已拒绝", [])]


def test_a_card_whose_answer_was_lost_is_repeated_as_a_message(ding, bot):
    ding.lose_answer("card")
    with pytest.raises(NoAnswer):
        bot.send(**ASK)
    bot.send(**ASK | {"text": f"【补发】{QUESTION}"})
    shown = [(message.via, message.text) for message in ding.messages(GROUP)]
    assert shown == [("card", QUESTION), ("api", f"【补发】{QUESTION}")]
    bot.send(closes="approval-41", text="已批准")
    assert ding.messages(GROUP)[0].buttons == []


def test_long_text_goes_ahead_of_a_short_card_and_is_never_cut(ding, bot):
    text = "\n".join(f"华东_销售_报表{number}.xlsx" for number in range(80))
    bot.send(**ASK | {"text": text})
    whole, card = ding.messages(GROUP)
    assert (whole.text, whole.buttons) == (text, [])
    assert card.buttons == ["批准", "拒绝"]
    assert card.text.startswith("华东_销售_报表0.xlsx")

    bot.send(closes="approval-41", text=f"{text}\n已批准")
    _, card, verdict = ding.messages(GROUP)
    assert (card.buttons, verdict.text) == ([], f"{text}\n已批准")


def test_buttons_that_do_not_fit_are_left_to_typing(ding, bot):
    buttons = [Button(label=f"数据集{number}", value=f"{number:064}") for number in range(30)]
    bot.send(**ASK | {"buttons": buttons})
    (card,) = ding.messages(GROUP)
    assert card.buttons == [button.label for button in buttons[:7]]
    assert "其余选项请直接回复" in card.text


@pytest.mark.parametrize("via", ["webhook", "api"])
@pytest.mark.parametrize(
    "switch", [{"templates": set()}, {"scopes": {"qyapi_robot_sendmsg"}}, {"cards_delivered": False}], ids=str
)
def test_a_refused_card_becomes_a_message_whose_buttons_still_click(ding, bot, switch, via):
    vars(ding.switches).update(switch)
    if via == "webhook":
        ding.say(GROUP, "wang", "删掉")
    bot.send(**ASK)
    (message,) = ding.messages(GROUP)
    assert (message.via, message.text, message.buttons) == (via, QUESTION, ["批准", "拒绝"])

    ding.click(message, "批准", "li")
    assert (bot.stored[-1].click, bot.stored[-1].sender) == ("yes:41", "dingtalk:li")
    bot.send(closes="approval-41", text="李总已批准")
    assert ding.messages(GROUP)[-1].text == "李总已批准"


def test_a_refused_card_with_three_buttons_and_no_webhook_still_gives_its_text(ding, bot):
    ding.switches.templates.clear()
    bot.send(**ASK | {"buttons": [*BUTTONS, Button(label="稍后", value="later:41")]})
    assert [message.text for message in ding.messages(GROUP)] == [QUESTION]


def test_a_card_that_exists_but_was_never_shown_arrives_after_a_restart(ding, tmp_path):
    ding.switches.cards_delivered = False
    ding.refuse("group", "send.too.fast")
    with RunningChannel(ding, tmp_path) as before, pytest.raises(Undelivered):
        before.send(**ASK)
    with RunningChannel(ding, tmp_path) as after:
        after.send(**ASK)
        after.send(closes="approval-41", text="已批准")
    assert [message.text for message in ding.messages(GROUP)] == [QUESTION, "已批准"]


@pytest.mark.parametrize("templates", [{PUBLIC_TEMPLATE}, set()], ids=["card", "link"])
def test_a_typed_answer_arrives_where_buttons_do_nothing(ding, bot, templates):
    vars(ding.switches).update(templates=templates, public_template_clicks=False, link_buttons_mention=False)
    bot.send(**ASK)
    ding.click(ding.messages(GROUP)[0], "批准", "li")
    ding.say(GROUP, "li", "批准 41")
    assert [(incoming.text, incoming.click) for incoming in bot.stored] == [("批准 41", None)]


def test_a_rate_limit_is_no_reason_to_give_up_on_the_card(ding, bot):
    ding.refuse("card", "Forbidden.AccessDenied.QpsLimitForApi", 403)
    with pytest.raises(Undelivered) as refused:
        bot.send(**ASK)
    assert (refused.value.retry_after, ding.messages(GROUP)) == (1, [])


def test_an_own_template_is_used(ding, tmp_path):
    ding.switches.templates = {"ours.schema"}
    with RunningChannel(ding, tmp_path, card_template_id="ours.schema") as bot:
        ding.wait_connected()
        bot.send(**ASK)
        (card,) = ding.messages(GROUP)
        ding.click(card, "批准", "li")
    assert (card.via, bot.stored[0].click) == ("card", "yes:41")


def test_a_card_is_not_updated_during_its_callback(ding, bot):
    bot.send(**ASK)
    bot.may_store.clear()
    clicking = threading.Thread(target=ding.click, args=(ding.messages(GROUP)[0], "批准", "li"))
    clicking.start()
    wait_until(lambda: bot.received)
    threading.Timer(0.1, bot.may_store.set).start()
    bot.send(closes="approval-41", text="已批准")
    clicking.join()
    assert (ding.violations, ding.messages(GROUP)[0].buttons) == ([], [])
