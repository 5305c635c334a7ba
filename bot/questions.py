"""What each kind of card says, and which buttons it has."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bot import wording
from bot.people import People
from engine.catalog import Catalog
from engine.core.ending import is_undoable
from engine.events import Choice
from engine.files import FileStore
from engine.run import Hold, Run, StepRun
from skills.errors import PARTLY_DONE
from skills.values import File

_MOST_SCREENSHOTS = 3
_VERSIONED = re.compile(r"(?P<words>.+)（(?P<skill>\S+) [0-9a-f]+）")
_FOR_THIS_VERSION = "批准只对当前版本有效"


class Question(NamedTuple):
    text: str
    advice: str
    choices: list[tuple[str, Choice | None]]
    files: list[File]


def _goes_on(step: StepRun) -> bool:
    """A form's checkpoint also outlives a node that had no time to say how far it came."""
    return step.plan.skill == "browser.fill" or bool(step.diagnosis and step.diagnosis.code == PARTLY_DONE)


class Questions:
    def __init__(self, catalog: Catalog, people: People, files: FileStore) -> None:
        self._catalog = catalog
        self._people = people
        self._files = files

    def of(self, run: Run, hold: Hold, code: str, description: str, asker: str) -> Question:
        if hold.kind == "takeover":
            return self._takeover(run, hold, code, description)
        name = wording.title(self._catalog, run.by_id[hold.steps[0]])
        files: list[File] = []
        advice = ""
        if hold.kind == "approval":
            yes, no = "批准", "拒绝"
            who = "或".join(hold.approvers) if hold.needed == 1 else f"{'、'.join(hold.approvers)}中的 {hold.needed} 位"
            until = self._people.local_time(hold.expires_at or 0)
            lines = [f"{asker or run.origin.person or '接口调用'}申请：{name}", *self._without_versions(hold.lines)]
            advice = f"请{who}在 {until:%m-%d %H:%M} 前处理。"
        elif hold.kind == "caution":
            yes, no = "继续", "先不发"
            made, files = wording.results(self._catalog, run, set())
            lines = [
                made,
                "",
                *(line for line in hold.lines if line not in made),
                f"所以我先没有「{name}」。还要继续吗？",
            ]
        else:
            yes, no = "可以", "不要"
            lines = [wording.failures(self._catalog, run), run.opinion, "接下来我打算这样做，可以吗？"]
            lines = [*filter(None, lines), *(f"· {line}" for line in hold.lines)]
        advice += f"也可以回复“{yes} {code}”或“{no} {code}”。"
        return Question("\n".join(lines).strip(), advice, [(yes, "approve"), (no, "reject")], files)

    def _without_versions(self, lines: list[str]) -> Iterator[str]:
        """The approval holds for exactly these versions, and the console shows them. In a chat they say nothing."""
        for line in lines:
            found = _VERSIONED.fullmatch(line)
            spec = self._catalog.specs.get(found["skill"]) if found else None
            if not found or not spec or found["words"] not in (spec.title, _FOR_THIS_VERSION):
                yield line
            elif found["words"] == spec.title:
                yield f"其中要批准的是：{spec.title}"

    def _takeover(self, run: Run, hold: Hold, code: str, description: str) -> Question:
        made, files = wording.results(self._catalog, run, set())
        choices: list[tuple[str, Choice | None]] = [
            ("重试", "retry"),
            ("改参数", None),
            ("跳过", "skip"),
            ("已完成", "done"),
        ]
        advice = "请选择怎么办。"
        doubted = [run.by_id[step] for step in hold.steps if run.by_id[step].doubt]
        if doubted and all(map(_goes_on, doubted)):
            advice = "选“重试”会从停下的地方接着做，做过的不会再做。"
        elif doubted:
            advice = "请先核实：已经生效就选“已完成”；确实没有生效再选“重试”，否则会做两遍。"
        if any(map(is_undoable, run.steps)):
            choices.append(("撤销", "undo"))
            advice += "撤销或放弃，都会把已做的改动恢复原样。"
        problems = [
            f"这件事没有办完：{description}",
            wording.failures(self._catalog, run),
            wording.leftovers(self._catalog, run),
        ]
        paragraphs = [
            "\n".join(filter(None, problems)),
            f"我的看法：{run.opinion}" if run.opinion else "",
            f"已经做完的部分：\n{made}" if made else "",
        ]
        advice += f"\n也可以回复按钮上的字加编号，比如“放弃 {code}”。"
        snapshot = self._files.put(wording.snapshot(run).encode("utf-8-sig"), f"执行记录-{code}.txt")
        files = [*files, *self._screenshots(run, hold), snapshot]
        return Question("\n\n".join(filter(None, paragraphs)), advice, [*choices, ("放弃", "give_up")], files)

    def _screenshots(self, run: Run, hold: Hold) -> list[File]:
        diagnoses = (run.by_id[step].diagnosis for step in hold.steps)
        shots = dict.fromkeys(each.screenshot for each in diagnoses if each and each.screenshot)
        return [shot for shot in shots if self._files.path(shot).is_file()][:_MOST_SCREENSHOTS]
