from bot import memories
from bot.channels.base import Quote
from bot.quotes import find_quoted
from tests.bot.rig import LEADS, OPS

REPORT = "销售报表\n时间：2026-03-02 至 2026-03-08\n销售额：1,234.50"


async def deliver(rig, *results):
    """Each is a run's id, what it was asked to do, and its message."""
    for run, description, text in results:
        request = memories.Request(description=description)
        await rig.store.write(lambda tx, run=run, request=request: memories.keep_request(tx, run, request))
        await rig.post(text, run=run)
    await rig.settle(*["delivered"] * len(results))


async def run_of(rig, chat=OPS, **quote):
    quoted = await rig.store.read(lambda connection: find_quoted(connection, chat, Quote(**quote)))
    return quoted and quoted.run


async def test_a_quote_is_found_by_its_receipt_or_its_words_in_its_own_chat(rig):
    await deliver(rig, ("a1", "做报表", REPORT), ("a2", "打标签", "办好了。"))
    for quote in ({"receipts": ["other", "receipt-out-1"]}, {"text": f"@王芳 【补发】{REPORT}"}, {"text": REPORT[:-5]}):
        assert (await run_of(rig, **quote), await run_of(rig, LEADS, **quote)) == ("a1", None)
    assert await run_of(rig, text="销售报表") is None


async def test_a_result_is_not_taken_for_a_newer_one_that_it_contains(rig):
    await deliver(rig, ("a1", "做报表并发出", f"{REPORT}\n邮件已发给：财务"), ("a2", "做报表", REPORT))
    assert await run_of(rig, text=f"{REPORT}\n邮件已发给：财务") == "a1"
    assert await run_of(rig, text=REPORT[:-5]) is None


async def test_the_same_words_from_different_requests_point_to_neither(rig):
    await deliver(
        rig,
        ("a1", "给甲打标签", "已完成：打标签"),
        ("a2", "给乙打标签", "已完成：打标签"),
        ("a3", "做报表", REPORT),
        ("a4", "做报表", REPORT),
    )
    assert (await run_of(rig, text="已完成：打标签"), await run_of(rig, text=REPORT)) == (None, "a4")
