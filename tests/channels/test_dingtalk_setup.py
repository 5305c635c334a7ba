import pytest

from bot.channels.base import Undelivered
from bot.channels.dingtalk.directory import Person, read_directory
from bot.channels.dingtalk.doctor import check
from tests.emulators.dingtalk.harness import ding_fixture, settings_for  # noqa: F401
from tests.emulators.dingtalk.state import SCOPES


async def test_the_doctor_finds_all_well_without_a_socket_or_a_message(ding):
    findings = await check(settings_for(ding))
    assert [finding.fix for finding in findings] == [None] * 5
    assert set(ding.calls) == {"token", "open", "upload", "download", "update"}


@pytest.mark.parametrize("scope", sorted(SCOPES))
async def test_the_doctor_names_the_missing_permission(ding, scope):
    ding.switches.scopes.remove(scope)
    (fault,) = [finding for finding in await check(settings_for(ding)) if finding.fix]
    assert scope in fault.what
    assert scope in fault.fix


@pytest.mark.parametrize(("secret", "fix"), [("wrong", "client_secret"), ("${NO_SUCH_SECRET}", "NO_SUCH_SECRET")])
async def test_the_doctor_stops_at_bad_credentials(ding, secret, fix):
    (finding,) = await check(settings_for(ding, client_secret=secret))
    assert fix in finding.fix


async def test_the_doctor_passes_nothing_that_it_could_not_check(ding):
    ding.answer("update", 502, "Bad Gateway")
    ding.refuse("download", "never.heard.of")
    assert [bool(finding.fix) for finding in await check(settings_for(ding))] == [False, False, False, True, True]


async def test_the_directory_is_read_through_pages_branches_and_a_rate_limit(ding):
    ding.employ("boss", "李总")
    ding.employ("wang", "小王", "wang@example.com", ["财务部", "华东/销售部"])
    for number in range(201):
        ding.employ(f"s{number}", f"销售{number}", departments=["华南/销售部"])
    ding.rate_limit(1)
    people = {person.staff_id: person for person in await read_directory(settings_for(ding))}
    assert len(people) == 203
    assert people["boss"] == Person("boss", "李总", "", [])
    assert people["wang"] == Person("wang", "小王", "wang@example.com", ["财务部", "华东/销售部"])
    assert people["s200"].departments == ["华南/销售部"]


@pytest.mark.parametrize("scope", ["qyapi_get_department_list", "qyapi_get_department_member"])
async def test_the_directory_names_the_missing_permission(ding, scope):
    ding.switches.scopes.remove(scope)
    with pytest.raises(Undelivered, match=scope):
        await read_directory(settings_for(ding))


async def test_a_directory_that_is_partly_hidden_says_how_to_open_it(ding):
    ding.switches.sees_everyone = False
    with pytest.raises(Undelivered, match="全部员工"):
        await read_directory(settings_for(ding))
