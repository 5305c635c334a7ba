"""Recording, evaluating and acting, in process."""

import asyncio
import time
from dataclasses import replace
from datetime import datetime

import pytest

from engine.events import Decided
from engine.plan import Refused
from engine.run import run_of
from scheduler.rules.book import sent_rule
from scheduler.rules.forgetting import remove
from scheduler.rules.settings import Source
from skills.workspace import Workspace
from tests.rules.rig import COMPANY, Rig

on_both = pytest.mark.parametrize("store", ["sqlite", "postgresql"], indirect=True)
POST = [{"skill": "chat.post", "params": {"to": ["运营群"], "text": "${id}"}}]


def day(number, clock="00:30"):
    return datetime.fromisoformat(f"2026-03-{number:02}T{clock}+08:00").timestamp()


@on_both
async def test_an_objects_actions_keep_their_order_and_a_dead_letter_holds_up_no_other(rig):
    await rig.publish("r")
    a1, a2, b1, b2 = (rig.event(key, key[0]) for key in ("a1", "a2", "b1", "b2"))
    assert await rig.record(a1, a2, a1, b1) == [True, True, False, True]
    assert await rig.record(a2, b2) == [False, True]
    assert await rig.backlogs() == {"events": 4, "verdicts": 0, "acting": 0}
    await rig.settle()
    assert await rig.backlogs() == {"events": 0, "verdicts": 2, "acting": 2}
    stuck = run_of(rig.live["a1"])
    await rig.finish("a1", fails=True)
    await rig.finish("b1")
    assert rig.started == ["a1", "b1", "b2"]
    await rig.store.write(lambda tx: rig.engine.decide(tx, stuck, Decided("skip", None)))
    await rig.settle()
    assert rig.started[3:] == ["a2"]


async def test_one_rule_gets_half_the_slots_and_a_dead_letter_takes_none(store, tmp_path):
    rig = Rig(store, tmp_path / "rules", acting=4)
    await rig.publish("busy", "payload.busy")
    await rig.publish("calm", "!payload.busy")
    await rig.send(*(rig.event(f"b{n}", f"b{n}", busy=True) for n in range(9)), rig.event("c", "c", busy=False))
    assert rig.started == ["b0", "b1", "c"]
    await rig.finish("b0", fails=True)
    assert rig.started[3:] == ["b2"]


async def test_priority_wins_then_more_conditions_and_no_rule_acts_for_one_that_errs(rig):
    await rig.publish("a-any")
    await rig.publish("b-one", "payload.n > 1")
    await rig.publish("c-two", "payload.n > 2 && payload.n < 9")
    await rig.publish("d-high", "payload.n == 5", priority=1)
    await rig.publish("e-off", priority=9, enabled=False)
    await rig.publish("f-past", priority=9, active={"until": "2020-01-01"})
    await rig.send(*(rig.event(subject=str(n), n=n) for n in (1, 2, 3, 5)), rig.event("missing"), rig.event(n="3"))
    matched = [(name, "matched") for name in ("a-any", "b-one", "c-two", "d-high")]
    assert await rig.verdicts() == [*matched, ("d-high", "error"), ("c-two", "error")]
    assert len(rig.started) == 4

    await rig.publish("d-high", "!has(payload.n)", priority=1)
    await rig.store.write(lambda tx: rig.pipeline.evaluator.replay(tx, "d-high", 0, 10, None))
    await rig.settle()
    assert rig.started[4:] == ["missing"]


@on_both
async def test_what_a_cooldown_or_a_cap_holds_back_is_counted_and_told(rig):
    await rig.publish("r", cooldown="10m", cap=3)
    for minute, subject in ((0, "a"), (9, "a"), (10, "a"), (11, "b"), (12, "c"), (61, "c")):
        await rig.send(rig.event(subject=subject), at=day(1) + minute * 60)
    outcomes = [outcome for _, outcome in await rig.verdicts()]
    assert outcomes == ["matched", "held", "matched", "matched", "held", "matched"]
    assert await rig.news() == {("held", 2)}
    await rig.send(rig.event(subject="c"), at=day(1) + 62 * 60)
    assert await rig.news() == set()
    assert await rig.news(at=time.time() + 601) == {("held", 1)}


async def test_only_a_rule_that_reaches_people_has_a_cap_by_default(rig):
    await rig.publish("posts", "payload.post", steps=POST)
    await rig.publish("notes", "!payload.post")
    await rig.send(*(rig.event(post=post) for post in (True, False) * 510))
    verdicts = await rig.verdicts()
    assert (verdicts.count(("posts", "held")), verdicts.count(("notes", "held"))) == (10, 0)


@on_both
async def test_events_that_always_err_do_not_keep_a_replay_from_the_rest(rig):
    await rig.publish("r", "payload.n > 0", cap=1)
    await rig.send(rig.event("bad"), rig.event("first", "a", n=1), rig.event("held", "b", n=1))
    await rig.store.write(lambda tx: rig.pipeline.evaluator.replay(tx, "r", 0, 1, None))
    await rig.settle()
    assert rig.started == ["first", "held"]


@on_both
async def test_a_batch_never_passes_another_rules_action_on_the_same_object(rig):
    await rig.publish(
        "many", "!payload.odd", batch=4, steps=[{"skill": "note", "params": {"text": "=${events.map(e, e.id)}"}}]
    )
    await rig.publish("one", "payload.odd")
    await rig.send(*(rig.event(key, key[0], odd=key == "a3") for key in ("a1", "b1", "a2", "a3", "a4")), at=day(1))
    for text in ("=a1、b1、a2", "a3"):
        assert list(rig.live) == [text]
        await rig.finish(text)
    assert list(rig.live) == ["=a4"]


@on_both
async def test_three_days_running_needs_every_day(rig):
    await rig.publish("r", 'fell("销售额", 20, 3)')
    series = {
        "falls": {1: 1000, 2: 700, 3: 500.5, 4: 300},
        "gap": {1: 1000, 2: 700, 4: 500, 5: 300},
        "exactly-20": {1: 1, 2: 0.7, 3: 0.56, 4: 0.1},
        "two-days": {2: 700, 3: 500, 4: 300},
        "zero": {1: 0, 2: 0, 3: 0, 4: 0},
    }
    events = [
        rig.event(f"{name}{n}", name, day(n), 销售额=value) for name in series for n, value in series[name].items()
    ]
    await rig.record(events.pop(0), evaluate=False)
    await rig.send(rig.event("corrected", "falls", day(3, "00:00"), 销售额=5), *reversed(events))
    assert rig.started == ["falls4"]


@on_both
async def test_a_judgement_is_asked_only_if_needed_and_an_unsure_one_goes_to_a_person(rig):
    await rig.publish("r", 'text.judge(payload.text, "是不是投诉") && payload.n > 0', priority=1, owner="王芳")
    await rig.publish("low", "true")
    texts = ("sure", "no", "unsure", "down")
    await rig.send(rig.event("moot", "moot", text="x", n=0), *(rig.event(f"e-{t}", t, text=t, n=1) for t in texts))
    assert set(rig.started) == {*texts, "moot"}
    for text, verdict, confidence in (("sure", True, 0.9), ("no", False, 0.9), ("unsure", False, 0.5)):
        await rig.finish(text, {"verdict": verdict, "confidence": confidence, "reason": ""})
    await rig.finish("down", fails=True)
    assert rig.cards == {4: "unsure", 5: "down"}
    with pytest.raises(Refused, match="负责人"):
        await rig.store.write(lambda tx: rig.pipeline.judge.answer(tx, 4, True, "李总"))
    await rig.store.write(lambda tx: rig.pipeline.judge.answer(tx, 4, True, "王芳"))
    await rig.settle()
    assert await rig.verdicts() == [(name, "matched") for name in ("low", "r", "low", "r")] + [("r", "undecided")]
    await rig.book.remove("r", None)
    await rig.settle()
    assert (rig.cards, rig.started[-1]) == ({}, "e-down")


async def test_rights_are_checked_at_publishing_and_at_each_firing(rig):
    await rig.publish("r", owner="王芳", person="王芳")
    for name, owner in (("r", "李总"), ("new", None), ("new", "王芳")):
        with pytest.raises(Refused, match="负责人"):
            await rig.publish(name, owner=owner, person="李总")
    rig.engine.access.workspace = rig.engine.access.workspace.with_people({}, {})
    await rig.book.refresh()
    await rig.send(rig.event(), rig.event())
    assert (rig.started, await rig.news()) == ([], {("refused", 2)})


async def test_an_admin_learns_nothing_of_limited_events_from_a_rule(rig):
    limited = Workspace.model_validate(COMPANY | {"datasets": {"工资": {"source": "a.csv", "people": ["李总"]}}})
    await rig.publish("r", "payload.n > 1", person="张总")
    again = Rig(rig.store, rig.folder)
    await again.book.start()
    again.engine.access.workspace = limited
    await again.send(*(replace(again.event(n=n), limits=("dataset:工资",)) for n in (0, 5)))
    assert (await again.verdicts(), again.started) == ([("r", "error")] * 2, [])
    again.book.sources["s"] = Source(dataset="工资")
    with pytest.raises(Refused, match="权限限制"):
        await again.publish("r", "payload.n > 2", person="张总")


@pytest.mark.parametrize("fault", ["skill: nope", "skill: note, after: [nope]"])
async def test_a_refused_step_is_named_by_its_line(rig, fault):
    good = "  - {skill: note, params: {text: a}}\n"
    with pytest.raises(Refused, match=r"第 5 行.*nope"):
        await rig.book.publish(f"name: r\nsource: s\nsteps:\n{good}  - {{{fault}}}\n{good}", None)


async def test_a_match_that_waits_keeps_its_publisher_when_the_rule_is_changed(rig):
    await rig.publish("r", person="张总")
    await rig.send(rig.event("first"), rig.event("behind"))
    await rig.publish("r", priority=1)
    await rig.finish("first")
    assert rig.engine.records.open[run_of(rig.live["behind"])].origin.author == "张总"


async def test_a_queued_action_keeps_its_version_and_goes_with_its_rule(rig):
    await rig.publish("r")
    await rig.send(rig.event("1"), rig.event("2"), rig.event("3"))
    assert (await rig.publish("r", steps=[{"skill": "note", "params": {"text": "new"}}])).version == 2
    await rig.finish("1")
    await rig.book.remove("r", None)
    await rig.finish("2")
    assert (rig.started, await rig.news()) == (["1", "2"], {("dropped", 1)})


async def test_a_broken_file_leaves_its_last_version_serving_across_a_restart(rig):
    rule = await rig.publish("r", "payload.n > 1")
    (rig.folder / "a-copy.yaml").write_text(rule.text)
    (rig.folder / "r.yaml").write_text(
        "name: r\nsource: s\nsteps:\n- skill: note\n  params: {text: a}\n- skill: nope\n"
    )
    again = Rig(rig.store, rig.folder)
    await again.book.start()
    await again.book.refresh()
    await again.book.refresh()
    assert again.book.rules.by_name["r"].text == rule.text
    (alert,) = again.alerts
    assert "rules/r.yaml 第 6 行：没有叫 nope 的技能" in alert
    assert "rules/a-copy.yaml 第 1 行：rules/r.yaml 里已经有" in alert

    with pytest.raises(Refused, match="直接改过"):
        await again.book.publish(rule.text, None, replacing=1)
    await again.book.publish(rule.text, None)
    assert "nope" in (rig.folder / "r.yaml.bak").read_text()


async def test_overload_is_refused_and_what_was_acknowledged_is_kept(store, tmp_path):
    rig = Rig(store, tmp_path / "rules", recording=2, backlog=2)
    recorder = rig.pipeline.recorder
    await rig.publish("r")
    accepted = [recorder.receive([rig.event(key, key)]) for key in "ab"]
    with pytest.raises(Refused, match="太多"):
        recorder.receive([rig.event("c")])
    recording = asyncio.create_task(recorder.run())
    await asyncio.gather(*accepted)
    with pytest.raises(Refused, match="没来得及") as refusal:
        recorder.receive([rig.event("c")])
    assert refusal.value.code == "overloaded"
    await rig.settle()
    assert (rig.started, await recorder.receive([rig.event("c")])) == (["a", "b"], [True])
    recording.cancel()


async def test_large_events_are_all_evaluated_without_another_arriving(rig):
    await rig.publish("r", "payload.last")
    await rig.record(*(rig.event(text="x" * 900_000, last=n == 6) for n in range(7)))
    while await rig.pipeline.evaluator.step() == 0:
        pass
    assert await rig.verdicts() == [("r", "matched")]


@on_both
async def test_a_backtest_shows_both_sides_with_cooldowns_and_changes_nothing(rig):
    await rig.publish("low", "payload.n > 0")
    rule = await rig.publish("r", "payload.n > 5", priority=1, cooldown="2d")
    await rig.record(
        *(rig.event(time=day(number), n=n) for number, n in enumerate((9, 4, 9, 0, 4, 9), 1)), evaluate=False
    )
    result = await rig.pipeline.backtest(sent_rule(rule.text.replace("> 5", "> 3")), day(2), 100)
    assert [((each.now.rule, each.now.outcome), each.would.outcome) for each in result.replayed] == [
        (("low", "matched"), "matched"),
        (("r", "matched"), "held"),
        (("low", "matched"), "matched"),
        (("r", "matched"), "held"),
    ]
    assert (result.events, result.count(), result.is_partial) == (5, 2, False)
    assert (await rig.pipeline.backtest(rule, 0, 2)).is_partial
    await rig.settle()
    assert (rig.started, await rig.verdicts(), rig.book.get("r")) == ([], [], rule)


@on_both
async def test_retention_spares_what_is_still_needed(rig):
    await rig.publish("r", "has(payload.act) && size(history(2)) >= 0")
    now = time.time()
    old = now - 30 * 86400
    other = replace(rig.event("other", time=now), source="t")
    await rig.send(rig.event("done", "a", act=1), rig.event("open", "b", act=1), rig.event("idle"), other, at=old)
    await rig.finish("done")
    await rig.send(rig.event("in-window", time=now - 86400), at=old)
    await rig.record(rig.event("unevaluated", time=now), at=old)
    assert await rig.store.write(lambda tx: remove(tx, rig.book.rules, now, range(1, 7))) == 3
    keys = ("done", "open", "idle", "in-window", "unevaluated")
    assert await rig.record(*map(rig.event, keys)) == [True, False, True, False, False]
