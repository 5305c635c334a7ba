import pytest

from bot.cards import Option
from bot.channels.base import Outgoing
from tests.bot.rig import LEADS, OPS, eventually


@pytest.fixture
async def card(rig):
    options = [Option(label="批准", choice="approve", run="a1"), Option(label="拒绝", choice="reject", run="a1")]
    message = Outgoing(chat=OPS, text="王芳申请：删除报表")
    await rig.store.write(lambda tx: rig.cards.post(tx, message, options, hold="a1.h1", code="4321"))
    return (await eventually(lambda: rig.platform.shown[OPS]))[0]


def typed(rig, text, quoted=None):
    return rig.store.write(lambda tx: rig.cards.typed(tx, text, OPS, quoted))


async def test_a_typed_answer_is_its_button(rig, card):
    for text, choice in {
        "批准 4321": "approve",
        "同意4321。": "approve",
        " 批准＃４３２１！": "approve",
        "不同意 4321": "reject",
        "拒绝 4321 还要用": "reject",
    }.items():
        assert (await typed(rig, text)).option.choice == choice


async def test_anything_less_than_a_plain_yes_approves_nothing(rig, card):
    for text in ("批准", "批准 4322", "不批准 4321", "别批准4321", "批准 4321 只删第一份", "批准 4321？", "批准4321吗"):
        assert await typed(rig, text) is None


async def test_quoting_the_card_stands_for_its_code(rig, card):
    assert (await typed(rig, "批准", card.card)).hold == "a1.h1"
    assert await typed(rig, "批准", "another") is None


async def test_a_near_miss_is_told_what_to_type(rig, card):
    def hint(text, chat=OPS):
        return rig.store.write(lambda tx: rig.cards.hint(tx, text, chat))

    assert "“批准 4321”" in await hint("同意")
    assert "不能带条件" in await hint("批准 4321 只删第一份")
    assert "没有编号 4322" in await hint("批准 4322")
    assert (await hint("同意", LEADS), await hint("谢谢")) == (None, None)


async def test_a_card_outlasts_a_restart_and_closes_once(rig, card):
    await rig.settle("delivered")
    await rig.restart()
    assert (await rig.store.write(lambda tx: rig.cards.clicked(tx, card.buttons[1].value))).option.choice == "reject"
    await rig.store.write(lambda tx: [rig.cards.close(tx, "李总 已批准", hold="a1.h1") for _ in range(2)])
    await rig.settle("delivered", "delivered")
    assert rig.platform.shown[OPS][1].closes == card.card
    assert not (await typed(rig, "批准 4321")).is_open


async def test_a_made_up_button_is_no_answer(rig, card):
    for value in (f"{card.card}.2", f"c{'0' * 24}.0", "批准"):
        assert await rig.store.write(lambda tx, value=value: rig.cards.clicked(tx, value)) is None
