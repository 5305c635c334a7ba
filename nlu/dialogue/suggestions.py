"""Sentences that work in this workspace, and those nearest to a message that fitted nothing."""

import re
from collections.abc import Mapping

from nlu.facts import BUILT_IN, MAIL, POST, REMIND, SUMMARIZE
from nlu.grammar.arguments import PLACEHOLDER
from nlu.reading import Choice, Speaker
from nlu.words.tagging import Token
from nlu.words.wording import wordings
from skills.spec import Param, SkillSpec
from skills.workspace import Workspace

MAX_SUGGESTIONS = 3

_SAMPLES = {
    "period": "上周",
    "date": "明天",
    "date-time": "明天上午9点",
    "integer": "3",
    "number": "3",
    "boolean": "是",
}


def examples(
    workspace: Workspace, skills: Mapping[str, SkillSpec], speaker: Speaker, *, sending: bool = True
) -> list[str]:
    usable = {name: skill for name, skill in skills.items() if name not in speaker.hidden_skills}
    # Whether there is a site to log in to, or an LLM, is not known here.
    usable = {name: skill for name, skill in usable.items() if not {"browser", "llm"} & {*skill.needs}}
    usable = {name: skill for name, skill in usable.items() if sending or name not in (MAIL, POST)}
    datasets = [name for name in workspace.datasets if name not in speaker.hidden_datasets]
    names = {
        "dataset": datasets,
        "contact": [name for name, each in workspace.contacts.items() if each.email and name != speaker.name],
        "group": list(workspace.groups),
        "feed": list(workspace.feeds),
    }
    found = []
    for index, dataset in enumerate(datasets):
        config = workspace.datasets[dataset]
        period = "" if not config.date else "上周的" if _is_daily(config.date) else "上个月的"
        rows = f"{period}{dataset}数据"
        send = f"发给{names['contact'][0]}" if not index and names["contact"] and MAIL in usable else ""
        found.append(f"把{rows}整理成报表{send}")
        if config.dimensions and SUMMARIZE in usable and index < 2:
            post = f"，发到{names['group'][0]}" if index and names["group"] and POST in usable else ""
            found.append(f"把{rows}按{next(iter(config.dimensions))}汇总{post}")
    dated = [
        name for name in datasets if _is_daily(workspace.datasets[name].date) and workspace.datasets[name].measures
    ]
    if dated and SUMMARIZE in usable:
        found.append(f"把上周的{dated[0]}数据按天汇总")
        if sending and REMIND in usable:
            found.append(f"每个工作日早上九点把前一天的{dated[0]}数据汇总发给我")
    return found + [_sample(skill, names) for name, skill in usable.items() if skill.says and name not in BUILT_IN]


def _is_daily(date_column: str | None) -> bool:
    return date_column is not None and not re.search("(?i)月份?$|账期|month", date_column)


def _sample(skill: SkillSpec, names: Mapping[str, list[str]]) -> str:
    def value(param: Param) -> str:
        if skill.effect != "none" and param.kind in ("contact", "group"):
            return PLACEHOLDER * 2  # A click on an example must not act on a real person.
        known = names.get(param.kind) or [str(choice) for choice in param.choices]
        return (
            ""
            if param.flows
            else known[0]
            if known
            else _SAMPLES.get(param.kind, PLACEHOLDER + (param.label or PLACEHOLDER))
        )

    values = {param.name: value(param) for param in skill.params}
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], ""), wordings(skill.says[0])[0])


def nearest(tokens: list[Token], sentences: list[str]) -> list[Choice]:
    """The examples that share the most of the message's words."""
    words = {token.guessed or token.said for token in tokens if len(token.text) > 1 and not token.soft}
    words -= {token.said for token in tokens if token.has("time", "contact", "data", "stranger")}
    scored = [(sum(len(word) for word in words if word in sentence), sentence) for sentence in sentences]
    best = sorted((each for each in scored if each[0]), key=lambda each: -each[0])[:MAX_SUGGESTIONS]
    return [Choice(sentence, sentence) for _, sentence in best]
