"""Says a chain of steps in one Chinese phrase."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from engine.plan import Step
from nlu import facts as slots
from skills.period import Period
from skills.spec import SkillSpec

MAX_STEPS = 8
MAX_VALUE = 60

_PER = {"day": "天", "week": "周", "month": "月", "quarter": "季度", "year": "年"}
_HOW = {"sum": "汇总", "average": "算平均", "count": "计数"}

Params = Mapping[str, Any]


def describe(steps: Sequence[Step], skills: Mapping[str, SkillSpec]) -> str:
    parts = []
    worker = ""
    for step in steps[:MAX_STEPS]:
        who = "上的".join(filter(None, (step.node, step.employee)))
        parts.append((f"让{who}" if who and who != worker else "") + _step(step, skills.get(step.skill)))
        worker = who
    return "，".join(parts) + (f"等 {len(steps)} 步" if len(steps) > MAX_STEPS else "")


def _step(step: Step, skill: SkillSpec | None) -> str:
    try:
        return _PHRASES[step.skill](step.params)
    except (KeyError, ValueError, TypeError, AttributeError):  # A plugin, or parameters that the gate will refuse.
        params = {param.name: param for param in skill.params} if skill else {}
        shown = [
            f"{params[name].label or name if name in params else name}：{_shown(value)}"
            for name, value in step.params.items()
            if value is not None
        ]
        return (skill.title if skill else step.skill) + (f"（{'，'.join(shown)}）" if shown else "")


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "是" if value else "否"
    if isinstance(value, list):
        return "、".join(map(_shown, value[:20])) + (f"等 {len(value)} 个" if value[20:] else "")
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    try:
        return Period.parse(text).spelled()
    except ValueError:
        return text if len(text) <= MAX_VALUE else text[:MAX_VALUE] + "…"


def _fetch(params: Params) -> str:
    where = "；".join(f"{name}：{_shown(values)}" for name, values in (params.get("where") or {}).items())
    period = f" {_shown(params['period'])} 的" if params.get("period") else "全部"
    return f"取{period}{params['dataset']}数据" + (f"（{where}）" if where else "")


def _summarize(params: Params) -> str:
    groups = [*([_PER[params["per"]]] if params.get("per") else []), *(params.get("by") or ())]
    text = (f"按{_shown(groups)}" if groups else "") + _HOW[params.get("how") or "sum"]
    text += params.get("measure") or ""
    lowest = params.get("order") == "asc"
    if params.get("top"):
        text += f"，取最{'低' if lowest else '高'}的 {params['top']} 个"
    elif lowest:
        text += "，从低到高排"
    return text + {"previous": "，算环比", "year": "，算同比"}.get(params.get("compare") or "", "")


def _saying(params: Params) -> str:
    return f"：“{_shown(params['text'])}”" if params.get("text") else ""


def _mail(params: Params) -> str:
    copy = f"，抄送{_shown(params['cc'])}" if params.get("cc") else ""
    return f"发邮件给{_shown(params['to'])}{copy}{_saying(params)}"


_PHRASES: dict[str, Callable[[Params], str]] = {
    slots.FETCH: _fetch,
    slots.CLEAN: lambda _: "清洗去重",
    slots.SUMMARIZE: _summarize,
    slots.BUILD: lambda _: "做成报表",
    slots.MAIL: _mail,
    slots.POST: lambda params: f"发到{_shown(params['to'])}{_saying(params)}",
    slots.REMIND: lambda params: (
        f"提醒{_shown(['你' if who == '我' else who for who in params['who']])}{_saying(params)}"
    ),
    slots.READ: lambda params: f"读网页 {_shown(params['url'])} ",
    slots.FEED: lambda params: f"读{params['feed']}",
    slots.DIGEST: lambda _: "写摘要",
    slots.ARCHIVE: lambda params: f"归档 {_shown(params['period'])} 生成的报表",
    slots.DELETE: lambda params: f"删除 {_shown(params['period'])} 生成的报表",
}
