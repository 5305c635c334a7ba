"""The commands for runs."""

import json
from datetime import datetime
from typing import Any
from urllib.parse import quote

from bot.console.events import spelled
from skills.spec import SkillSpec
from zhaoban.admin import Admin, row
from zhaoban.errors import StartError
from zhaoban.states import DELIVERIES, KINDS, STATES, padded

_HOLDS = {
    "approval": "等审批",
    "caution": "等确认",
    "proposal": "等确认新计划",
    "replan": "在重新规划",
    "takeover": "等人接手",
}


class RunAdmin(Admin):
    def list_runs(self, state: str | None, limit: int) -> None:
        runs = self._call("GET", f"/runs?limit={limit}" + (f"&state={quote(state)}" if state else ""))["runs"]
        for run in runs:
            at = datetime.fromisoformat(run["created_at"]).astimezone()
            state = padded(STATES[run["state"]])
            row(run["id"], f"{at:%m-%d %H:%M}", state, run["person"] or "接口", run["text"][:60])
        if not runs:
            row("没有任务。")

    def show_run(self, run_id: str) -> None:
        run = self._call("GET", f"/runs/{quote(run_id, safe='')}?detail=true")
        row(run["id"], STATES[run["state"]], run["person"] or "接口", run["chat"] or "", run["reason"])
        for line in filter(None, (run["text"], run["opinion"])):
            row(line)
        for step in run["steps"]:
            _show_step(step)
        for hold in run["holds"]:
            row(f"{_HOLDS[hold['kind']]}：{'、'.join(hold['steps'])}", *hold["lines"])
        for entry in run["audit"]:
            kind, _, name = entry["subject"].partition(" ")
            at, what = datetime.fromtimestamp(entry["at"]), spelled(f"{kind}.{entry['event']}")
            row(f"{at:%m-%d %H:%M:%S}", what, name.removeprefix("by "), entry["detail"])
        for message in run["messages"]:
            row(f"消息 → {message['chat']}", DELIVERIES[message["state"]], message["error"] or "")

    def decide(self, run_id: str, choice: str, step: str | None = None, changes: list[str] | None = None) -> None:
        path = f"/runs/{quote(run_id, safe='')}"
        params = self._changed(path, step, changes) if changes else {}
        run = self._call("POST", f"{path}/decisions", {"choice": choice, "step": step, "params": params})
        row(run_id, STATES[run["state"]])

    def answer(self, run_id: str, choice: str) -> None:
        """The run's first open question. The coordinator refuses an approval, which only an approver can give."""
        path = f"/runs/{quote(run_id, safe='')}"
        holds = [hold for hold in self._call("GET", path)["holds"] if hold["kind"] not in ("replan", "takeover")]
        if not holds:
            raise StartError(f"这个任务没有等着确认的事。请看：zhaoban runs show {run_id}")
        hold = min(holds, key=lambda each: each["kind"] == "approval")
        state = self._call("POST", f"{path}/decisions", {"choice": choice, "hold": hold["id"]})["state"]
        for line in hold["lines"]:
            row(line)
        row(run_id, STATES[state])

    def _changed(self, path: str, step: str | None, changes: list[str]) -> dict[str, Any]:
        failed = {
            each["skill"]
            for each in self._call("GET", path)["steps"]
            if each["state"] == "failed" and step in (None, each["id"])
        }
        specs = (
            SkillSpec.model_validate(spec) for spec in self._call("GET", "/skills")["skills"] if spec["name"] in failed
        )
        params = {param.name: param for spec in specs for param in spec.params}
        if not all("=" in change for change in changes):
            raise StartError("--set 要写成 参数=值。")
        pairs = (change.split("=", 1) for change in changes)
        return {name: params[name].read(text) if name in params else text for name, text in pairs}

    def replay(self, skill: str | None) -> None:
        """Retries every run that waits for a person, except where an effect may already have happened."""
        waiting = [run["id"] for run in self._pages("/runs?state=waiting&limit=1000", "runs", "before")]
        retried = 0
        for run_id in reversed(waiting):
            run = self._call("GET", f"/runs/{run_id}")
            failed = [step for step in run["steps"] if step["state"] == "failed"]
            if not any(skill in (None, step["skill"]) for step in failed):
                continue
            try:
                self._call("POST", f"/runs/{run_id}/decisions", {"choice": "retry"})
                retried += 1
            except StartError as refusal:
                row(f"{run_id} 没有重试：{refusal}")
        row(f"重试了 {retried} 个任务。")


def _show_step(step: dict[str, Any]) -> None:
    row(step["id"], step["skill"], STATES[step["state"]], json.dumps(step["params"], ensure_ascii=False))
    for action in step["actions"]:
        why = action["diagnosis"]["message"] if action["diagnosis"] else action["progress"]
        row("", KINDS[action["kind"]], action["node"] or "-", STATES[action["state"]], f"{action['seconds']:.2f}s", why)
        for part in action["parts"]:
            row(f"    {part['name']}", STATES[part["state"]], f"{part['seconds']:.2f}s")
        for line in action["log"].splitlines():
            row(f"    | {line}")
    if step.get("error"):
        doubt = "（不能确定是否已经生效）" if step["in_doubt"] else ""
        row(f"  {step['error']['message'] + step['error']['hint']}{doubt}")
