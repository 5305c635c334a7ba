import pytest

from bot.channels.base import Button
from bot.channels.wecom import cards
from tests.emulators.wecom.harness import (  # noqa: F401
    BUTTONS,
    CHAT,
    GROUP,
    bot_fixture,
    running,
    until,
    wecom_fixture,
)

CLOSING = {"closes": "c41", "text": "删除旧报表？\n\n李总 已批准（01-02 10:00）"}


async def post(wecom, bot, text="删除旧报表？\n\n回复“批准 1234”", buttons=BUTTONS):
    await bot.send(text=text, buttons=buttons, card="c41")
    return wecom.messages(GROUP)[-1]


async def click(wecom, bot, card, userid="boss", label="批准"):
    wecom.click(card, label, userid)
    return await bot.heard()


async def test_the_wrong_person_leaves_the_card_open_and_the_right_one_closes_it(wecom, bot):
    card = await post(wecom, bot)
    wrong = await click(wecom, bot, card, "li")
    await bot.send(text="你不能审批")
    assert wecom.messages(GROUP)[0].buttons == ["批准", "拒绝"]
    right = await click(wecom, bot, card)
    await bot.send(**CLOSING)
    closed, _ = wecom.messages(GROUP)
    assert (closed.text, closed.buttons) == ("照办\n" + CLOSING["text"], [])
    assert (right.chat, right.sender, right.click) == (CHAT, "wecom:boss", "c41.0")
    assert wrong.id != right.id


async def test_a_click_by_nobody_is_not_taken_for_a_person(wecom, bot):
    assert "是谁" in (await click(wecom, bot, await post(wecom, bot), "")).problem


@pytest.mark.parametrize("noticed", [False, True])
async def test_a_closing_that_comes_too_late_is_a_message(wecom, bot, monkeypatch, noticed):
    wecom.switches.click_seconds = 0
    if noticed:
        monkeypatch.setattr(cards, "CLICK_SECONDS", 0)
    await click(wecom, bot, await post(wecom, bot))
    await bot.send(**CLOSING)
    assert wecom.messages(GROUP)[1].text == "“删除旧报表？”\n李总 已批准（01-02 10:00）"
    assert wecom.calls["aibot_respond_update_msg"] == (not noticed)


async def test_a_card_that_was_answered_by_typing_closes_at_its_next_click(wecom, bot):
    card = await post(wecom, bot)
    await bot.send(**CLOSING)
    assert "已批准" in wecom.messages(GROUP)[1].text
    await click(wecom, bot, card, label="拒绝")
    await until(lambda: not wecom.messages(GROUP)[0].buttons)
    assert "已批准" in wecom.messages(GROUP)[0].text


async def test_a_closing_with_nothing_new_to_say_costs_no_message(wecom, bot):
    await post(wecom, bot)
    await bot.send(closes="c41", text="删除旧报表？")
    assert len(wecom.messages(GROUP)) == 1


@pytest.mark.parametrize("length", [108, 109, 5000])
async def test_the_question_is_never_cut_open_or_closed(wecom, bot, length):
    question = "问" * (length - 1) + "？"
    card = await post(wecom, bot, question)
    assert question in wecom.messages(GROUP)[0].text
    await click(wecom, bot, card)
    await bot.send(closes="c41", text=f"{question}\n\n李总 已批准（01-02 10:00）")
    shown = wecom.messages(GROUP)
    assert question in shown[0].text
    assert "李总 已批准（01-02 10:00）" in shown[-1].text
    assert not shown[-1].buttons


async def test_many_buttons_take_several_cards_and_long_labels_are_listed(wecom, bot):
    buttons = [Button(label=f"华东区九月销售明细表第{number}版", value=f"c41.{number}") for number in range(14)]
    last = await post(wecom, bot, "用哪一份？", buttons)
    listing, *shown = wecom.messages(GROUP)
    assert [label for card in shown for label in card.buttons] == [button.label for button in buttons]
    assert all(button.label in listing.text for button in buttons)
    assert (await click(wecom, bot, last, label=buttons[13].label)).click == "c41.13"
    await bot.send(closes="c41", text="用哪一份？\n\n已选择")
    assert not wecom.messages(GROUP)[-1].buttons


@pytest.mark.parametrize("spent", [False, True])
async def test_a_refused_card_arrives_on_the_next_try(wecom, bot, spent):
    wecom.switches.refused_task_id_is_spent = spent
    wecom.rate_limit()
    await bot.refused(text="删除？", buttons=BUTTONS, card="c41")
    assert (await post(wecom, bot)).buttons == ["批准", "拒绝"]
