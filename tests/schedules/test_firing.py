import pytest

from engine.documents import Document
from engine.events import Outcome
from engine.plan import Origin, Refused
from engine.workflows import workflow_in
from scheduler import signs
from scheduler.schedules.files import follow_files, read_files
from scheduler.schedules.schedule import schedules_where
from tests.harness import step
from tests.schedules.office import CONTACTS, Office

DAILY = "每天早上八点"
PAY = step("pay", "pay", to="张总", amount=100, period="昨天")


@pytest.fixture
async def office(request, tmp_path):
    is_postgres = getattr(request, "param", None) == "postgresql"
    office = Office(
        request.getfixturevalue("postgres").new_database() if is_postgres else f"sqlite:///{tmp_path / 'a.db'}"
    )
    office.now = office.at("2026-03-02 07:00")
    await office.start()
    yield office
    await office.store.close()


def due(office):
    return [f"{office.timetable.almanac.local(at):%m-%d %H:%M}" for _, at, _ in office.done]


@pytest.mark.parametrize("office", ["sqlite", "postgresql"], indirect=True)
async def test_a_firing_waits_for_the_one_before_and_only_the_latest_is_kept(office):
    office.is_slow = True
    await office.add("0 * * * *")
    for clock in ("08:00", "09:00", "09:05", "10:00"):
        await office.tick(f"2026-03-02 {clock}")
    assert due(office) == ["03-02 08:00"]
    assert "09:00 这一次要等它结束" in office.told[0][1]
    office.is_slow = False
    await office.write(lambda tx: office.engine.finish(tx, Outcome(office.unfinished[0], "succeeded")))
    await office.tick()
    assert due(office) == ["03-02 08:00", "03-02 10:00"]
    assert await office.firings() == ["completed", "skipped", "completed"]


async def test_a_failure_that_nobody_has_seen_to_gives_way_to_the_next_day(office):
    office.is_broken = True
    await office.add(DAILY)
    await office.tick("2026-03-02 08:00")
    quiet = await office.write(
        lambda tx: list(signs.quiet_schedules(tx.sql, office.engine.access.workspace, tx.now + 3600))
    )
    assert "从 03-02 08:00 起一直没有办成" in quiet[0].alert
    office.is_broken = False
    await office.tick("2026-03-03 08:00")
    assert (due(office), await office.firings()) == (["03-03 08:00"], ["cancelled", "completed"])
    assert not await office.write(
        lambda tx: list(signs.quiet_schedules(tx.sql, office.engine.access.workspace, tx.now + 9999))
    )


async def test_a_firing_waits_for_a_late_export_and_asks_at_the_deadline(office):
    office.caution = "数据只到前天"
    await office.add(DAILY, step("read", "export"), step("send", "note", "read"), wait_minutes=90)
    alarm = await office.tick("2026-03-02 08:00")
    while alarm < office.at("2026-03-02 08:40"):
        alarm = await office.tick(alarm)
    assert not office.done
    assert [text for _, text in office.told] == ["03-02 08:00 这一次的数据还没到，到了就办，最晚等到 03-02 09:30。"]
    await office.restart()
    office.caution = ""
    await office.tick(alarm)
    assert due(office) == ["03-02 08:00"]

    office.caution = "数据只到前天"
    alarm = await office.tick("2026-03-03 08:00")
    while not office.engine.records.open:
        alarm = await office.tick(alarm)
    (run,) = office.engine.records.open.values()
    assert (office.now, run.open_holds[0].kind, len(office.done)) == (office.at("2026-03-03 09:30"), "caution", 1)


async def test_a_risky_schedule_is_approved_once_for_those_parameters(office):
    schedule = await office.add(DAILY, PAY)
    await office.tick("2026-03-02 08:00")
    with pytest.raises(Refused, match="不能批准自己"):
        await office.decide("approve", "王芳")
    await office.decide("approve")
    for day in ("03", "04"):
        await office.tick(f"2026-03-{day} 08:00")
    assert [params["period"] for *_, params in office.done] == ["2026-03-02/2026-03-03", "2026-03-03/2026-03-04"]

    def raise_it(tx, stored):
        more = stored.job.steps[0].model_copy(update={"params": PAY["params"] | {"amount": 900}})
        office.timetable.change(tx, stored, stored.job.model_copy(update={"steps": [more]}), "王芳")

    await office.tick("2026-03-05 07:00")
    await office.change(schedule, raise_it)
    await office.tick("2026-03-05 08:00")
    await office.decide("reject")
    await office.tick("2026-03-06 08:00")
    assert [params["amount"] for *_, params in office.done] == [100] * 4

    await office.change(schedule, lambda tx, stored: office.firing.fire_now(tx, stored, "王芳"))
    assert len(office.done) == 4
    await office.decide("reject")

    office.settings["contacts"] = CONTACTS | {"张总": CONTACTS["张总"] | {"email": "other@example.com"}}
    await office.restart()
    await office.tick("2026-03-07 08:00")
    assert len(office.done) == 4
    assert [run.open_holds[0].kind for run in office.engine.records.open.values()] == ["approval"]


async def test_the_card_shows_the_steps_and_an_edited_workflow_asks_again(office):
    def offer(period):
        text = f"name: w.pay\nsteps:\n  - {{skill: pay, params: {{to: 张总, amount: 100, period: {period}}}}}\n"
        catalog = office.engine.catalog
        own = [spec for name, spec in catalog.specs.items() if name != "w.pay"]
        catalog.replace(own, [workflow_in(Document("w.yaml", text))])
        catalog.learn([], [])

    offer("昨天")
    await office.add(DAILY, step("read", "export"), step("w", "w.pay"))
    (run,) = office.engine.records.open.values()
    assert any(line.startswith("要办的事：export") for line in run.open_holds[0].lines)
    await office.decide("approve")
    await office.tick("2026-03-02 08:00")
    offer("去年")
    await office.tick("2026-03-03 08:00")
    assert len(office.done) == 1
    assert [run.open_holds[0].kind for run in office.engine.records.open.values()] == ["approval"]


async def test_an_approved_call_does_not_cover_a_loop_of_equal_ones(office):
    await office.add(DAILY, PAY, PAY | {"id": "more", "for_each": "[1, 2, 3]"})
    await office.tick("2026-03-02 08:00")
    assert not office.done
    assert {hold.kind for run in office.engine.records.open.values() for hold in run.open_holds} == {"approval"}


async def test_a_useless_result_is_a_failure_that_is_told_once(office):
    office.fault = "缺一列"
    schedule = await office.add("* * * * *")
    for minute in (1, 2, 3):
        await office.tick(f"2026-03-02 07:0{minute}")
    assert (office.told, await office.firings()) == ([(schedule.cause, "缺一列")], ["failed"] * 3)
    assert (await office.look(schedule)).behind_since == office.at("2026-03-02 07:01")


async def test_a_pause_settles_the_firing_that_waits(office):
    office.caution = "数据只到前天"
    schedule = await office.add(DAILY, step("read", "export"), wait_minutes=90)
    await office.tick("2026-03-02 08:00")
    await office.change(schedule, lambda tx, each: office.timetable.set_state(tx, each, "paused", None))
    assert await office.firings() == ["skipped"]


async def test_a_rejected_schedule_cannot_be_resumed_past_its_approval(office):
    schedule = await office.add(DAILY, PAY)
    await office.decide("reject")
    assert (await office.look(schedule)).state == "deleted"
    await office.change(schedule, lambda tx, stored: office.timetable.set_state(tx, stored, "active", "王芳"))
    await office.tick("2026-03-02 08:00")
    assert ((await office.look(schedule)).state, office.done) == ("approving", [])


@pytest.mark.parametrize(
    "change",
    [{"contacts": {"张总": CONTACTS["张总"]}}, {"datasets": {"工资": {"source": "a.csv", "people": ["张总"]}}}],
    ids=["left", "limited"],
)
async def test_an_owner_who_has_lost_access_stops_it_until_it_is_handed_over(office, change):
    office.settings["datasets"] = {"工资": {"source": "a.csv"}}
    await office.restart()
    schedule = await office.add(DAILY, step("read", "export", dataset="工资"), step("send", "note", "read"))
    office.settings |= change
    await office.restart()
    for day in ("02", "03"):
        await office.tick(f"2026-03-{day} 08:00")
    assert not office.done
    (alert,) = office.alerts
    assert "把定时任务 1 交给某某" in alert
    owner = {"owner": Origin(person="张总", account="web:zhang")}
    await office.change(
        schedule, lambda tx, each: office.timetable.change(tx, each, each.job.model_copy(update=owner), "张总")
    )
    await office.tick("2026-03-04 08:00")
    assert due(office) == ["03-04 08:00"]


async def test_nothing_is_made_up_for_a_pause(office):
    schedule = await office.add(DAILY)
    for day, state in (("02", "paused"), ("05", "active")):
        await office.tick(f"2026-03-{day} 09:00" if state == "active" else None)
        await office.change(schedule, lambda tx, each, state=state: office.timetable.set_state(tx, each, state, None))
    await office.tick("2026-03-06 08:00")
    assert (due(office), office.told) == (["03-06 08:00"], [])


async def test_a_clock_that_ran_ahead_neither_silences_a_schedule_nor_repeats_a_firing(office):
    await office.add(DAILY)
    await office.tick("2026-03-04 09:00")
    office.now = office.at("2026-03-02 07:30")
    await office.write(office.timetable.follow_clock)
    for day in range(2, 6):
        await office.tick(f"2026-03-0{day} 08:00")
    assert due(office) == ["03-04 08:00", "03-02 08:00", "03-03 08:00", "03-05 08:00"]


async def test_a_new_holiday_moves_a_firing_that_was_planned_before_it(office):
    await office.add("每个工作日早上八点")
    office.settings["calendar"] = {"holidays": ["2026-03-02"]}
    await office.restart()
    assert await office.tick() == office.at("2026-03-03 08:00")


async def test_a_file_is_followed_and_a_broken_one_leaves_its_schedule(office, tmp_path):
    path, good = (
        tmp_path / "日报.yaml",
        'when: "0 8 * * 1-5"\nowner: 王芳\nsteps:\n  - {skill: note, params: {period: 昨天}}\n',
    )

    async def follow(text):
        path.write_bytes(text.replace("\n", "\r\n").encode("gbk")) if text else path.unlink()
        workspace, files = office.engine.access.workspace, read_files(tmp_path)
        faults = await office.write(lambda tx: follow_files(tx, office.timetable, workspace, files))
        (schedule,) = await office.write(lambda tx: list(schedules_where(tx.sql)))
        return "".join(faults), schedule.state, schedule.job.timing.cron

    assert await follow(good) == ("", "active", "0 8 * * 1-5")
    for wrong, right, line in (("0 88", "0 8", 1), ("王方", "王芳", 2), ("nope", "note", 3), ("某天", "昨天", 3)):
        fault, *rest = await follow(good.replace(right, wrong))
        assert f"日报.yaml 第 {line} 行" in fault
        assert rest == ["active", "0 8 * * 1-5"]
    assert await follow(good.replace("0 8", "0 9")) == ("", "active", "0 9 * * 1-5")
    assert (await follow(""))[1] == "deleted"
    assert await follow(good) == ("", "active", "0 8 * * 1-5")


async def test_skipped_days_stay_out_across_a_restart_and_are_not_made_up_for(office):
    schedule = await office.add(DAILY)
    days = office.timetable.almanac.stretches("明天到后天", office.now)
    skipped = await office.change(schedule, lambda tx, it: office.timetable.skip(tx, it, days, "王芳"))
    assert skipped == [office.at("2026-03-03 08:00"), office.at("2026-03-04 08:00")]
    await office.tick("2026-03-02 08:00")
    await office.restart()
    for day in (4, 5):
        await office.tick(f"2026-03-0{day} 08:00")
    assert (due(office), office.told) == (["03-02 08:00", "03-05 08:00"], [])


async def test_only_whoever_made_a_change_takes_it_back_and_only_once(office):
    schedule, timetable = await office.add(DAILY), office.timetable
    await office.change(schedule, lambda tx, it: timetable.set_state(tx, it, "paused", "张总"))
    with pytest.raises(Refused):
        await office.change(schedule, lambda tx, it: timetable.undo(tx, it, "王芳"))
    await office.change(schedule, lambda tx, it: timetable.undo(tx, it, "张总"))
    with pytest.raises(Refused):
        await office.change(schedule, lambda tx, it: timetable.undo(tx, it, "张总"))
    assert (await office.look(schedule)).state == "active"


async def test_an_hourly_failure_asks_once_in_six_hours_and_is_still_tried(office):
    office.is_broken = True
    await office.add("0 * * * *")
    for hour in range(8, 15):
        await office.tick(f"2026-03-02 {hour:02}:00")
    assert await office.firings() == ["cancelled", *["failed"] * 5, "running"]
