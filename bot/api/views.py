"""A run as the API shows it, with as much of it as the caller may see."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NotRequired
from urllib.parse import quote

import sqlalchemy as sa
from pydantic import ValidationError
from typing_extensions import TypedDict

from bot import memories, tables, wording
from bot.api.sight import Sight, Viewer
from bot.bot import Bot
from engine.core.ending import is_undoable
from engine.records import read_audit
from engine.run import Action, Hold, HoldKind, Run, StepRun
from engine.states import RunState, StepState
from engine.store import Tx
from skills.addresses import account_of, is_direct
from skills.errors import Diagnosis
from skills.values import File, Result
from skills.workspace import Workspace


class FileLink(TypedDict):
    name: str
    url: str
    size: int


class Summary(TypedDict):
    id: str
    state: RunState
    person: str | None
    chat: str | None
    text: str
    cause: str
    created_at: datetime
    ended_at: datetime | None
    limited: bool
    title: NotRequired[str]
    why: NotRequired[str]


class StepView(TypedDict):
    id: str
    skill: str
    state: StepState
    node: str | None
    output: Any
    error: NotRequired[Diagnosis]
    in_doubt: NotRequired[bool]
    progress: NotRequired[str]
    title: NotRequired[str]
    params: NotRequired[dict[str, Any]]
    computed: NotRequired[dict[str, Any]]
    after: NotRequired[list[str]]
    parent: NotRequired[str | None]
    key: NotRequired[str]
    actions: NotRequired[list[Action]]
    text: NotRequired[str]
    files: NotRequired[list[FileLink]]


class HoldView(TypedDict):
    id: str
    kind: HoldKind
    steps: list[str]
    lines: list[str]
    approvers: list[str]
    approved_by: list[str]
    needed: int
    expires_at: float | None


class RunView(Summary):
    reason: str
    steps: list[StepView]
    holds: list[HoldView]


class RunDetail(RunView, total=False):
    sight: Sight
    doing: str
    may: list[str]
    request: dict[str, Any]
    opinion: str
    audit: list[dict[str, Any]]
    messages: list[dict[str, Any]]


def link(file: File, run: str | None = None) -> FileLink:
    url = f"/api/files/{file.sha256}/{quote(file.name, safe='')}"
    return {"name": file.name, "url": f"{url}?run={run}" if run else url, "size": file.size}


def _result(step: StepRun) -> Result:
    with suppress(ValidationError):
        return Result.model_validate(step.output)
    return Result()


def files_of(run: Run) -> set[str]:
    """The hashes of the files that its chat could have been sent."""
    diagnoses = [step.diagnosis for step in run.steps] + [each.diagnosis for step in run.steps for each in step.actions]
    screenshots = {each.screenshot.sha256 for each in diagnoses if each and each.screenshot}
    return screenshots | {file.sha256 for step in run.steps for file in _result(step).files}


def place(workspace: Workspace, chat: str) -> str:
    if is_direct(chat):
        return f"{workspace.person_of(account_of(chat)) or account_of(chat)}的单聊"
    return workspace.group_of(chat) or chat


def summary(run: Run, is_open: bool) -> Summary:
    origin = run.origin
    return {
        "id": run.id,
        "state": run.state,
        "person": origin.person,
        "chat": origin.chat,
        "text": origin.text if is_open else "",
        "cause": origin.cause,
        "created_at": datetime.fromtimestamp(run.created_at, UTC),
        "ended_at": datetime.fromtimestamp(run.ended_at, UTC) if run.ended_at else None,
        "limited": not is_open,
    }


def title(bot: Bot, tx: Tx, run: Run, sight: Sight) -> str:
    """A description spells out every step's parameters, which an approver is not shown."""
    if sight == "whole":
        return bot.replies.describe(tx, run)
    return (
        wording.titles(bot.engine.catalog, [step for step in run.steps if not step.parent])
        if sight == "request"
        else ""
    )


def _step(step: StepRun, is_whole: bool) -> StepView:
    last_try = step.last_try
    shown: StepView = {
        "id": step.id,
        "skill": step.plan.skill,
        "state": step.state,
        "node": last_try.node if last_try else None,
        "output": step.output if is_whole else None,
    }
    if step.diagnosis:
        shown["in_doubt"] = step.doubt
    if step.diagnosis and is_whole:
        shown["error"] = step.diagnosis
    if (action := step.live) and action.progress and is_whole:
        shown["progress"] = action.progress
    return shown


def hold_view(hold: Hold, sight: Sight) -> HoldView:
    is_shown = sight == "whole" or (sight == "request" and hold.kind == "approval")
    return {
        "id": hold.id,
        "kind": hold.kind,
        "steps": hold.steps,
        "lines": hold.lines if is_shown else [],
        "approvers": hold.approvers,
        "approved_by": hold.approved_by,
        "needed": hold.needed,
        "expires_at": hold.expires_at,
    }


def view(run: Run, sight: Sight) -> RunView:
    return {
        **summary(run, sight != "outline"),
        "reason": run.reason if sight == "whole" else "",
        "steps": [_step(step, sight == "whole") for step in run.steps],
        "holds": [hold_view(hold, sight) for hold in run.open_holds],
    }


def _bare(action: Action) -> Action:
    return replace(action, diagnosis=None, parts=[], progress="", log="")


def _choices(run: Run, viewer: Viewer) -> list[str]:
    """What is worth offering. The engine has the last word."""
    if run.ending or not viewer.is_in_charge(run):
        return []
    is_resumable = not run.ended or (run.state == "failed" and not run.undoing)
    offers = {
        "retry": is_resumable and bool(run.index.failed),
        "undo": any(is_undoable(step) or step.undo == "failed" for step in run.steps),
        "cancel": not run.ended,
    }
    return [choice for choice, is_offered in offers.items() if is_offered]


def _request(tx: Tx, run: Run, workspace: Workspace, sight: Sight) -> dict[str, Any]:
    origin = run.origin
    shown: dict[str, Any] = {"place": origin.chat and place(workspace, origin.chat), "due_at": origin.due_at}
    if sight == "whole":
        request = memories.recall_request(tx, run.id)
        shown |= {"heard": request.heard.strip(), "note": request.note, "variables": run.steps[0].scope}
    return shown


def _messages(tx: Tx, run: Run, workspace: Workspace, sight: Sight) -> list[dict[str, Any]]:
    sent = tables.outbox.c
    query = sa.select(sent.chat, sent.state, sent.error, sent.created_at, sent.tag).filter_by(run=run.id)
    return [
        {"chat": row.chat, "place": place(workspace, row.chat), "state": row.state, "at": row.created_at}
        | {"error": row.error if sight == "whole" else None, "tag": row.tag}
        for row in tx.sql.execute(query.order_by(sent.id))
    ]


def detailed(bot: Bot, tx: Tx, run: Run, viewer: Viewer, sight: Sight) -> RunDetail:
    catalog, workspace, shown = bot.engine.catalog, bot.people.workspace, view(run, sight)
    for each, step in zip(shown["steps"], run.steps, strict=True):
        each["title"], each["after"], each["parent"] = wording.title(catalog, step), step.plan.after, step.parent
        if sight == "whole":
            result = _result(step)
            each["params"], each["key"], each["actions"] = step.plan.params, step.key, step.actions
            used = step.terms.params if step.terms else {}
            each["computed"] = {name: used[name] for name in step.plan.expressions if name in used}
            each["text"], each["files"] = result.text, [link(file, run.id) for file in result.files]
        else:
            each["actions"] = [_bare(action) for action in step.actions]
    bot.engine.records.flush(tx)
    audit = read_audit(tx.sql, run.id)
    return {
        **shown,
        "title": title(bot, tx, run, sight),
        "sight": sight,
        "doing": wording.doing(catalog, run) if sight == "whole" or run.ended or run.open_holds else "",
        "may": _choices(run, viewer),
        "request": _request(tx, run, workspace, sight),
        "opinion": run.opinion if sight == "whole" else "",
        "audit": audit if sight == "whole" else [entry | {"detail": ""} for entry in audit],
        "messages": _messages(tx, run, workspace, sight),
    }
