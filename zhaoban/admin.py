"""The commands that look at, and act on, a running coordinator. They use its HTTP API."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from engine.worker.client import Client, Denied, Unreachable
from skills.spec import SkillSpec
from zhaoban.environment import address_file, known_token
from zhaoban.errors import StartError

_HOLDS = {
    "approval": "等审批",
    "caution": "等确认",
    "proposal": "等确认新计划",
    "replan": "在重新规划",
    "takeover": "等人接手",
}


class Admin:
    def __init__(self, folder: Path, url: str | None) -> None:
        token, address = known_token(folder), address_file(folder)
        if token is None or not (url or address.is_file()):
            raise StartError(
                f"照办还没有在 {folder} 启动过。请用 --workspace 指定工作区，或者给出 --coordinator 和 ZHAOBAN_TOKEN。"
            )
        self._token, self._url = token, url or address.read_text("utf-8")
        self._client = Client([self._url])

    def _call(self, method: str, path: str, body: Any = None) -> Any:
        try:
            written = json.dumps(body).encode if body else bytes
            return self._client.request(method, "/api" + path, self._token, written).json()
        except Unreachable as error:
            raise StartError(f"连不上主机（{error}）。它在运行吗？") from None
        except Denied as denial:
            raise StartError(str(denial)) from None


class RunAdmin(Admin):
    def list_runs(self, state: str | None, limit: int) -> None:
        runs = self._call("GET", f"/runs?limit={limit}" + (f"&state={quote(state)}" if state else ""))["runs"]
        for run in runs:
            at = datetime.fromisoformat(run["created_at"]).astimezone()
            row(run["id"], f"{at:%m-%d %H:%M}", run["state"].ljust(9), run["person"] or "接口", run["text"][:60])
        if not runs:
            row("没有任务。")

    def show_run(self, run_id: str) -> None:
        run = self._call("GET", f"/runs/{quote(run_id, safe='')}?detail=true")
        row(f"{run['id']}  {run['state']}  {run['person'] or '接口'}  {run['chat'] or ''}  {run['reason']}")
        for line in filter(None, (run["text"], run["opinion"])):
            row(line)
        for step in run["steps"]:
            row(f"{step['id']}  {step['skill']}  {step['state']}  {json.dumps(step['params'], ensure_ascii=False)}")
            for action in step["actions"]:
                why = action["diagnosis"]["message"] if action["diagnosis"] else action["progress"]
                row("", action["kind"], action["node"] or "-", action["state"], f"{action['seconds']:.2f}s", why)
                for part in action["parts"]:
                    row(f"    {part['name']}  {part['state']}  {part['seconds']:.2f}s")
                for line in action["log"].splitlines():
                    row(f"    | {line}")
            if step.get("error"):
                doubt = "（不能确定是否已经生效）" if step["in_doubt"] else ""
                row(f"  {step['error']['message'] + step['error']['hint']}{doubt}")
        for hold in run["holds"]:
            row(f"{_HOLDS[hold['kind']]}：{'、'.join(hold['steps'])}", *hold["lines"])
        for entry in run["audit"]:
            row(
                f"{datetime.fromtimestamp(entry['at']):%m-%d %H:%M:%S}",
                entry["subject"],
                entry["event"],
                entry["detail"],
            )
        for message in run["messages"]:
            row(f"消息 → {message['chat']}  {message['state']}  {message['error'] or ''}")

    def decide(self, run_id: str, choice: str, step: str | None = None, changes: list[str] | None = None) -> None:
        path = f"/runs/{quote(run_id, safe='')}"
        params = self._changed(path, step, changes) if changes else {}
        row(
            run_id, self._call("POST", f"{path}/decisions", {"choice": choice, "step": step, "params": params})["state"]
        )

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
        row(run_id, state)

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
        waiting, query = [], "/runs?state=waiting&limit=1000"
        page = self._call("GET", query)
        while True:
            waiting += [run["id"] for run in page["runs"]]
            if not page["next"]:
                break
            page = self._call("GET", f"{query}&before={page['next']}")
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


def row(*cells: object) -> None:
    """Other people's text must not steer the terminal."""
    line = "  ".join(map(str, cells))
    print("".join(character if character.isprintable() else " " for character in line).rstrip())
