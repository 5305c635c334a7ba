"""The commands for rules, over a running coordinator's API."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from engine.documents import Document, DocumentError
from scheduler.rules.rule import Rule, rule_in
from zhaoban.admin import Admin, row
from zhaoban.errors import StartError
from zhaoban.states import RULE_ACTIONS, STATES

BACKTESTED = 200_000

_WORDS = {
    "matched": "触发",
    "held": "拦下",
    "error": "出错",
    "undecided": "待判断",
    "unmatched": "不符合",
    "refused": "被拒绝",
    "dropped": "已作废",
    "completed": "办成",
    "failed": "没办成",
}


class RuleAdmin(Admin):
    def list_rules(self) -> None:
        listing = self._call("GET", "/rules")
        for rule in listing["rules"]:
            version = f"第 {rule['version']} 版" + ("" if rule["enabled"] else "（已停用）")
            row(rule["name"], rule["source"], f"优先级 {rule['priority']}", version, _counted(rule["counts"]))
        if not listing["rules"]:
            row("还没有规则。把规则文件放进工作区的 rules/ 就会生效。")
        for problem in listing["problems"]:
            row("没有生效：" + problem["error"])
        for source in listing["sources"]:
            heard = source["last_heard_at"]
            row(f"来源 {source['name']}", f"最近收到：{_time(heard)}" if heard else "还没有收到过事件")
        row("积压：待判断 {events}，待执行 {verdicts}，执行中 {acting}".format(**listing["backlogs"]))

    def show(self, name: str, outcome: str | None, limit: int) -> None:
        rule = self._call("GET", _path(name))
        for line in rule["text"].splitlines():
            row(line)
        for version in rule["versions"]:
            row(f"第 {version['number']} 版", _time(version["at"]), version["person"] or "")
        row(_counted(rule["counts"]))
        for verdict in self._call("GET", f"{_path(name)}/verdicts?{_query(outcome=outcome, limit=limit)}")["verdicts"]:
            action, judgements = verdict["action"] or {}, verdict["inputs"].get("judgements", [])
            asked = [f"{each['question']}：{each['text'][:200]}" for each in judgements[-1:]]
            state = action and (STATES[action["run_state"]] if action["run_state"] else RULE_ACTIONS[action["state"]])
            details = (verdict["detail"], *asked, action.get("run"), state, action.get("detail"))
            row(*_event(verdict["event"]), _WORDS[verdict["outcome"]], *filter(None, details))

    def backtest(self, file: Path, days: float) -> None:
        result = self._call("POST", "/rules/backtest", {"text": _read(file).text, "days": days, "limit": BACKTESTED})
        for each in result["differences"]:
            row(*_event(each), f"现在：{_decision(each['now'])}", f"改后：{_decision(each['would'])}")
        scope = f"最新的 {result['events']} 条" if result["is_partial"] else f"最近 {days:g} 天的 {result['events']} 条"
        row(f"回放了{scope}事件，其中 {result['different']} 条会不同。没有执行任何动作。")
        row(f"「{result['rule']}」现在：{_counted(result['now'])}；改后：{_counted(result['would'])}")

    def publish(self, file: Path) -> None:
        rule = _read(file)
        row(f"「{rule.name}」第 {self._call('PUT', _path(rule.name), {'text': rule.text})['version']} 版已经生效。")

    def remove(self, name: str) -> None:
        self._call("DELETE", _path(name))
        row(f"已删除「{name}」。")

    def replay(self, name: str, days: float, limit: int) -> None:
        result = self._call("POST", f"{_path(name)}/replay", {"days": days, "limit": limit})
        more = "可能还有，可以再运行一次。" if result["events"] == limit else ""
        row(f"重新判断了 {result['events']} 条事件：{_counted(result['outcomes'])}。{more}")

    def judge(self, name: str, number: int, answer: bool) -> None:
        self._call("POST", f"{_path(name)}/verdicts/{number}", {"answer": answer})
        row("记下了。")

    def events(self, source: str | None, subject: str | None, limit: int) -> None:
        events = self._call("GET", f"/events?{_query(source=source, object=subject, limit=limit)}")["events"]
        for event in events:
            payload = json.dumps(event["payload"], ensure_ascii=False)[:100]
            row(*_event(event), event["source"], _decision(event if event["rule"] else None), payload)
        if not events:
            row("没有事件。")


def _read(file: Path) -> Rule:
    try:
        return rule_in(Document.read(file))
    except OSError as error:
        raise StartError(f"读不了 {file}（{error.strerror}）。请给出规则文件的路径。") from None
    except DocumentError as error:
        raise StartError(str(error)) from None


def _path(name: str) -> str:
    return f"/rules/{quote(name, safe='')}"


def _query(**given: object) -> str:
    return urlencode({name: value for name, value in given.items() if value})


def _time(iso: str) -> str:
    return f"{datetime.fromisoformat(iso):%m-%d %H:%M:%S}"


def _event(event: dict[str, Any]) -> tuple[str, ...]:
    return f"#{event['number']}", _time(event["time"]), event["id"], event["object"]


def _decision(decision: dict[str, Any] | None) -> str:
    if decision is None:
        return "不触发"
    return f"{_WORDS[decision['outcome']]}「{decision['rule']}」{decision.get('detail', '')}"


def _counted(counts: dict[str, int]) -> str:
    return "，".join(f"{word} {counts[kind]}" for kind, word in _WORDS.items() if counts.get(kind)) or "触发 0"
