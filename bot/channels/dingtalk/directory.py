"""The company's people and their departments, from DingTalk's contacts API."""

from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from bot.channels.dingtalk.rest import Rest, connected, patiently
from bot.channels.dingtalk.settings import DingTalkSettings

_ROOT = 1
_PAGE_SIZE = 100
_TRIES = 5


@dataclass(frozen=True)
class Person:
    staff_id: str
    name: str
    email: str
    """Empty if they have none, or if the app lacks the permission `fieldEmail`."""
    departments: list[str]
    """Those that they are directly in. Departments that share a name are written as paths: `华东/销售部`."""


async def read_directory(settings: DingTalkSettings) -> list[Person]:
    """Everyone, or `Undelivered` with a sentence for the admin. Calls go one at a time, and wait when told to."""
    people: dict[str, Person] = {}
    async with connected(settings) as rest:
        names = await _departments(rest)
        for department in [_ROOT, *names]:
            async for member in _members(rest, department):
                email = member.get("org_email") or member.get("email") or ""
                person = people.setdefault(member["userid"], Person(member["userid"], member["name"], email, []))
                if department != _ROOT:
                    person.departments.append(names[department])
    return list(people.values())


async def _departments(rest: Rest) -> dict[int, str]:
    paths: dict[int, list[str]] = {}
    waiting = [_ROOT]
    while waiting:
        parent = waiting.pop()
        for child in await _ask(rest, "department/listsub", "qyapi_get_department_list", dept_id=parent) or []:
            paths[child["dept_id"]] = [*paths.get(parent, []), child["name"]]
            waiting.append(child["dept_id"])
    uses = Counter(path[-1] for path in paths.values())
    return {department: path[-1] if uses[path[-1]] == 1 else "/".join(path) for department, path in paths.items()}


async def _members(rest: Rest, department: int) -> AsyncIterator[dict[str, Any]]:
    cursor = 0
    while True:
        scope = "qyapi_get_department_member"
        page = await _ask(rest, "user/list", scope, dept_id=department, cursor=cursor, size=_PAGE_SIZE)
        for member in page.get("list") or []:
            yield member
        if not page.get("has_more"):
            return
        cursor = page["next_cursor"]


async def _ask(rest: Rest, path: str, scope: str, **request: int) -> Any:
    return await patiently(partial(rest.contacts, path, scope, request), _TRIES)
