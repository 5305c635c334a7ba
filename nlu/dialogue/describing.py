"""Says a chain of steps in one Chinese phrase, with every parameter that was given."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from engine.plan import Step
from nlu import facts as slots
from nlu.reading import Watch
from skills.builtin.tables.wording import SIGNS, bounds_spelled
from skills.period import Period
from skills.spec import SkillSpec

MAX_STEPS = 8
MAX_VALUE = 2000

_PER = {"day": "天", "week": "周", "month": "月", "quarter": "季度", "year": "年"}
_HOW = {"sum": "汇总", "average": "算平均", "count": "计数", "daily": "算日均"}
_COMPARE = {"previous": "，算环比", "year": "，算同比", "": ""}
_LABELS = {"subject": "标题", "measure": "指标", "right_key": "后一份按哪一列", "right_measure": "后一份的指标"}
_FILE_NAME = re.compile(r"\.[a-zA-Z]{2,4}$")

Params = dict[str, Any]
"""A phrase takes out the parameters that it says. The rest are listed after it."""


def describe(steps: Sequence[Step], skills: Mapping[str, SkillSpec]) -> str:
    parts = []
    worker = ""
    for step in steps[:MAX_STEPS]:
        who = "上的".join(filter(None, (step.node, step.employee)))
        parts.append((f"让{who}" if who and who != worker else "") + _step(step, skills.get(step.skill)))
        worker = who
    return "，".join(parts) + (f"等 {len(steps)} 步" if len(steps) > MAX_STEPS else "")


def _step(step: Step, skill: SkillSpec | None) -> str:
    given = {name: value for name, value in step.params.items() if value is not None}
    unsaid = dict(given)
    try:
        phrase = _PHRASES[step.skill](unsaid)
    except (KeyError, ValueError, TypeError, AttributeError, ArithmeticError):  # A plugin, or faulty parameters.
        phrase, unsaid = skill.title if skill else step.skill, given
    labels = {param.name: param.label for param in skill.params} if skill else {}
    shown = [f"{labels.get(name) or _LABELS.get(name, name)}：{_shown(value)}" for name, value in unsaid.items()]
    return phrase + (f"（{'，'.join(shown)}）" if shown else "")


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "是" if value else "否"
    if isinstance(value, list):
        text = "、".join(map(_shown, value))
    else:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    try:
        return Period.parse(text).spelled()
    except ValueError:
        return text if len(text) <= MAX_VALUE else f"{text[:MAX_VALUE]}…（共 {len(text)} 字）"


def _filters(params: Params) -> str:
    clauses = [f"{name}：{_shown(values)}" for name, values in params.pop("where", {}).items()]
    clauses += [f"{name}不含{_shown(values)}" for name, values in params.pop("exclude", {}).items()]
    return f"（{'；'.join(clauses)}）" if clauses else ""


def _fetch(params: Params) -> str:
    name, period = params.pop("dataset"), params.pop("period", None)
    if _FILE_NAME.search(name):
        return f"读「{name}」" + (f"里{_days(period)}的数据" if period else "") + _filters(params)
    return f"取{f'{_days(period)}的' if period else '全部'}{name}数据{_filters(params)}"


def _days(period: str) -> str:
    """Dates stand apart from the words around them, and 上周 does not."""
    return f" {_shown(period)} " if period.isascii() else period


def _filter(params: Params) -> str:
    groups = [*([_PER[params.pop("per")]] if "per" in params else []), *params.pop("by", ())]
    name, how = params.pop("measure", "数值"), params.pop("how", "sum")
    if not groups and params.keys().isdisjoint(SIGNS):
        return f"只留{name}最{'小' if params.pop('order', '') == 'asc' else '大'}的 {params.pop('top')} 行"
    amounts = {sign: Decimal(str(params.pop(sign))) for sign in SIGNS if sign in params}
    size = bounds_spelled(amounts, is_ratio=name.endswith(("率", "比")))
    if not groups:
        return f"只留单行{name}{size} 的"
    figure = {"sum": f"总的{name}", "average": f"平均{name}", "count": "行数", "daily": f"日均{name}"}[how]
    return f"只留{figure}{size} 的{_shown(groups)}"


def _summarize(params: Params) -> str:
    groups = [*([_PER[params.pop("per")]] if "per" in params else []), *params.pop("by", ())]
    text = (f"按{_shown(groups)}" if groups else "") + _HOW[params.pop("how", "sum")]
    text += _shown(params.pop("measure", "")) + _filters(params)
    lowest = params.pop("order", "") == "asc"
    if rank := params.pop("rank", None):
        way = ("跌" if lowest else "涨") + {"change": "得多", "rate": "得快"}[rank]
        text += f"，取{way}的 {top} 个" if (top := params.pop("top", None)) else f"，{way}的在前"
    elif top := params.pop("top", None):
        text += f"，取最{'低' if lowest else '高'}的 {top} 个"
    elif lowest:
        text += "，从低到高排"
    return text + _COMPARE[params.pop("compare", "")]


def _trend(params: Params) -> str:
    which = f"哪个{params.pop('by')}的" if "by" in params else ""
    against = {"day": "", "week": "比上周同一天"}[params.pop("against", "day")]
    move = {"down": "下降", "up": "上涨"}[params.pop("direction", "down")]
    size = f"超过 {percent:g}%" if (percent := params.pop("percent", slots.TREND_PERCENT)) else ""
    figure = params.pop("measure", "数字") + ("" if which else "有没有")
    return f"看{which}{figure}连续 {params.pop('days', 3)} 天{against}{move}{size}"


def _saying(params: Params) -> str:
    return f"：“{_shown(params.pop('text'))}”" if "text" in params else ""


def _mail(params: Params) -> str:
    copy = f"，抄送{_shown(names)}" if (names := params.pop("cc", None)) else ""
    return f"发{_corrected(params)}邮件给{_shown(params.pop('to'))}{copy}{_saying(params)}"


def _corrected(params: Params) -> str:
    return "更正版" if params.pop("corrected", False) else ""


_PHRASES: dict[str, Callable[[Params], str]] = {
    slots.FETCH: _fetch,
    slots.CLEAN: lambda _: "清洗去重",
    slots.FILTER: _filter,
    slots.SUMMARIZE: _summarize,
    slots.TREND: _trend,
    slots.RECONCILE: lambda params: f"按{params.pop('key')}对账" if "key" in params else "对账",
    slots.BUILD: lambda params: f"做成{_corrected(params)}报表",
    slots.MAIL: _mail,
    slots.POST: lambda params: f"发到{_shown(params.pop('to'))}{_saying(params)}",
    slots.REMIND: lambda params: (
        f"提醒{_shown(['你' if who == '我' else who for who in params.pop('who')])}{_saying(params)}"
    ),
    slots.READ: lambda params: f"读网页 {_shown(params.pop('url'))} ",
    slots.FEED: lambda params: f"读{params.pop('feed')}",
    slots.DIGEST: lambda _: "写摘要",
    slots.ARCHIVE: lambda params: f"归档{_days(params.pop('period'))}生成的报表",
    slots.DELETE: lambda params: f"删除{_days(params.pop('period'))}生成的报表",
}

_SIGNS = {"<": "低于", "<=": "不超过", ">": "超过", ">=": "达到"}


def spelled_test(watch: Watch) -> str:
    run = f"连续 {watch.days} 天" if watch.days > 1 else ""
    if watch.limit:
        sign, amount = watch.limit
        shown = f"{amount * 100:g}%" if watch.measure.endswith("率") else f"{amount:,.4f}".rstrip("0").rstrip(".")
        return f"{run}{_SIGNS[sign]} {shown}"
    against = "上周同一天" if watch.against == "week" else "前一天"
    size = f"超过 {watch.percent:g}%" if watch.percent else ""
    return f"{run}比{against}{'下降' if watch.direction == 'down' else '上涨'}{size}"


def describe_watch(watch: Watch) -> str:
    data = f"{watch.fetch['dataset']}数据{_filters(dict(watch.fetch))}"
    what = "分析报告" if watch.with_report else "消息"
    people = ["你" if name == "我" else name for name in watch.people]
    sends = [
        f"把{what}{verb}{_shown(names)}"
        for verb, names in (("发到", watch.groups), ("用邮件发给", watch.mails), ("发给", people))
        if names
    ]
    whose = f"哪个{watch.by}" if watch.by else ""
    return f"{data}里，{whose}单日的{watch.measure}{spelled_test(watch)}，就{'，'.join(sends)}"
