"""The list of runs."""

import heapq
import time
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from bot import tables
from bot.api.scanning import SEARCH_SECONDS, Search, as_in_json, containing, newest_first
from bot.api.sight import IS_SILENT, Viewer
from bot.api.views import Summary, summary
from bot.memories import Request
from engine.catalog import Catalog
from engine.records import parse_run, read_steps, started_at
from engine.run import Run
from engine.states import RunState
from engine.tables import runs, steps

_STEPS_IN_TITLE = 5
# More than one, since a workflow's or a loop's step comes before the part of it that failed.
_FIRST_FAILED = sa.select(steps.c.body).filter_by(run=sa.bindparam("run"), state="failed").order_by("position").limit(3)

_REQUEST = sa.select(tables.requests.c.body).where(tables.requests.c.run == runs.c.id).scalar_subquery()
RUNS_AS_ASKED = sa.select(runs.c.id, runs.c.body, _REQUEST.label("request"))


class RunFilter(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    before: str | None = Field(None, pattern=r"^[0-9a-f]+$", description="The last page's `next`.")
    state: RunState | None = None
    q: Search = Field("", description="Part of its id, its requester, what was said or how that was read.")
    silent: bool = Field(False, description="With the bot's own runs, for the admin token.")


class RunPage(TypedDict):
    runs: list[Summary]
    next: str | None
    reached: float | None
    """The time that a search has come back to."""


def description_in(request: str | None) -> str:
    return Request.model_validate_json(request).description if request else ""


def asked_with(connection: sa.Connection, text: str, *, silent: bool = False) -> sa.ColumnElement[bool]:
    """The bot's own runs are left out, unless `silent`."""
    is_listed = sa.true() if silent else ~IS_SILENT
    if not text:
        return is_listed
    has_text = sa.or_(*(containing(connection, column, as_in_json(text)) for column in (runs.c.body, _REQUEST)))
    # With AND, the planner would put the slower test first.
    return sa.case((has_text, is_listed), else_=sa.false())


def _why_failed(connection: sa.Connection, run: Run) -> str:
    failed = (step.diagnosis for step in read_steps(connection, _FIRST_FAILED, run.id))
    return next((each.message for each in failed if each), run.reason)


def _name_untitled(connection: sa.Connection, catalog: Catalog, found: list[Summary]) -> None:
    """A run that no sentence asked for is called after its first steps."""
    titles: dict[str, dict[str, None]] = {each["id"]: {} for each in found if not each["title"] and not each["limited"]}
    first = sa.select(steps.c.run, steps.c.skill).where(steps.c.run.in_(titles), steps.c.position < _STEPS_IN_TITLE)
    for run, skill in connection.execute(first.order_by(steps.c.run, steps.c.position)):
        titles[run][catalog.specs[skill].title if skill in catalog.specs else skill] = None
    for each in found:
        each["title"] = each["title"] or "、".join(titles.get(each["id"], ()))


def list_runs(
    connection: sa.Connection, catalog: Catalog, viewer: Viewer, wanted: RunFilter, awaited: list[str]
) -> RunPage:
    """`awaited` are other people's runs that the viewer may approve."""
    everything, text = RUNS_AS_ASKED, wanted.q.strip()
    in_state = runs.c.state == wanted.state if wanted.state else sa.true()
    conditions = [asked_with(connection, text, silent=wanted.silent and viewer.has_token)]
    if viewer.is_admin:
        scopes = [everything.where(in_state)]
    else:
        scopes = [everything.where(runs.c.person == viewer.person), everything.where(runs.c.id.in_(awaited))]
        # Written so that the planner keeps to the index of people.
        conditions += [runs.c.state + "" == wanted.state] if wanted.state else []
    match = sa.and_(*conditions)

    def shown(row: sa.Row[Any]) -> Summary | None:
        run = parse_run(row.body)
        each = summary(run, viewer.is_open(connection, run))
        is_whole = viewer.is_in_charge(run) and not each["limited"]
        each["title"] = description_in(row.request) if is_whole else ""
        if is_whole and run.state == "failed":
            each["why"] = _why_failed(connection, run)
        words = (each["id"], each["person"] or "", each["text"], each["title"], each["cause"])
        return each if any(text.lower() in word.lower() for word in words) else None

    page: RunPage = {"runs": [], "next": None, "reached": None}
    deadline = time.monotonic() + SEARCH_SECONDS
    sources = (newest_first(connection, scope, match, wanted.before) for scope in scopes)
    for row, is_match in heapq.merge(*sources, key=lambda found: found[0].id, reverse=True):
        if is_match and len(page["runs"]) == wanted.limit:
            page["next"] = page["runs"][-1]["id"]
            break
        if is_match and (each := shown(row)):
            page["runs"].append(each)
        elif (text or not viewer.has_token) and time.monotonic() > deadline:
            page["next"], page["reached"] = row.id, started_at(row.id)
            break
    _name_untitled(connection, catalog, page["runs"])
    return page
