import base64
import json
from datetime import date

import pytest

from scheduler import signs
from scheduler.troubles import Trouble, known_troubles, tell_changes
from skills.workspace import Workspace
from tests.schedules.office import Office

NOON = 1_800_000_000


@pytest.fixture
async def office(tmp_path):
    office = Office(f"sqlite:///{tmp_path / 'a.db'}")
    office.now = office.at("2026-03-02 07:00")
    await office.start()
    yield office
    await office.store.close()


async def test_a_trouble_is_told_once_across_restarts_and_again_when_it_is_over(office):
    for found in ([Trouble("a", "坏了", "好了")], [Trouble("a", "还坏着", "好了")], [], []):
        await office.write(lambda tx, found=found: tell_changes(tx, known_troubles(tx), found, office.alert))
        await office.restart()
    assert office.alerts == ["坏了", "好了"]


async def test_next_years_calendar_is_asked_for_in_december_if_a_schedule_needs_it(office):
    def missing(today):
        calendar = office.timetable.almanac.calendar
        return office.write(lambda tx: [each.key for each in signs.missing_calendar(tx.sql, calendar, today)])

    await office.add("每天早上八点")
    assert await missing(date(2098, 12, 1)) == []
    await office.add("每个工作日早上八点")
    office.settings["calendar"] = {"workdays": ["2098-01-04"]}
    await office.restart()
    assert (await missing(date(2098, 11, 30)), await missing(date(2098, 12, 1))) == ([], ["calendar:2099"])


def test_a_credential_warns_an_hour_ahead(monkeypatch):
    monkeypatch.setenv(
        "CRM_JWT", f"a.{base64.urlsafe_b64encode(json.dumps({'exp': NOON}).encode()).decode().rstrip('=')}.c"
    )
    written = {"后台": {"expires": "2027-01-15T16:00:00"}, "CRM": {"jwt": "${CRM_JWT}"}}
    credentials = signs.Credentials.model_validate(written).root
    assert not list(signs.expiring(credentials, Workspace(), NOON - 3601))
    alerts = [each.alert for each in signs.expiring(credentials, Workspace(), NOON - 3600)]
    assert alerts == [f"凭据「{name}」将在 01-15 16:00 过期，请更新。" for name in written]


def test_a_source_is_not_blamed_for_our_own_downtime():
    def quiet(told, now):
        return [each.key for each in signs.quiet_sources({"pos": 600}, {"pos": NOON}, told, NOON + 9000, now)]

    assert quiet((), NOON + 9005) == []
    assert quiet((), NOON + 9400) == quiet(["source:pos"], NOON + 9005) == ["source:pos"]


@pytest.mark.parametrize(
    ("counts", "is_trouble"),
    [
        (range(100, 800, 10), True),
        ([500] * 70, True),
        (range(8000, 1000, -100), False),
        ([*[0] * 65, *[9000] * 5], False),
    ],
    ids=["growing", "stuck", "being worked off", "a burst"],
)
def test_a_backlog(counts, is_trouble):
    backlogs = signs.Backlogs()
    found = [list(backlogs.growing({"events": count}, (), NOON + 5 * at)) for at, count in enumerate(counts)]
    assert bool(found[-1]) == is_trouble
