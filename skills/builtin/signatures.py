"""Skills that have a signature here and no code on a node."""

from collections.abc import Callable
from typing import Annotated, Any, Protocol

from pydantic import Field

from skills.contract import skill
from skills.period import Period
from skills.spec import SkillSpec
from skills.values import Contact, Group, Receipt, Result

HERE = ("我", "大家")
"""Whom `chat.remind` reaches in the chat that asked."""

Groups = Annotated[list[Group], Field(min_length=1)]


class _Signatures(Protocol):
    """A protocol, since only the signatures matter. `self` stands where a skill's context would."""

    def post(self, to: Groups, text: str | None = None, content: list[Result] | None = None) -> Receipt:
        """发到群里"""

    def remind(self, who: Annotated[list[Contact], Field(min_length=1)], text: str) -> Receipt:
        """提醒"""

    def archive(self, period: Period) -> Receipt:
        """归档报表"""

    def delete(self, period: Period) -> Receipt:
        """删除报表"""

    def plan(self, goal: str) -> Result:
        """根据前面的结果，决定接下来怎么做"""

    def approve(self, schedule: str) -> Receipt:
        """启用定时任务"""


def _spec(name: str, method: Callable[..., Any], *, can_undo: bool = False, **how: Any) -> SkillSpec:
    return skill(name, **how)(method).spec.model_copy(update={"can_undo": can_undo})


# These run in the coordinator.
CHAT_POST = _spec("chat.post", _Signatures.post, effect="repeatable")
CHAT_REMIND = _spec("chat.remind", _Signatures.remind, effect="repeatable")
FILE_ARCHIVE = _spec("file.archive", _Signatures.archive, effect="repeatable", can_undo=True)
FILE_DELETE = _spec("file.delete", _Signatures.delete, effect="repeatable", risk="high", can_undo=True)
PLAN_REST = _spec("plan.rest", _Signatures.plan, effect="none")
SCHEDULE_APPROVE = _spec("schedule.approve", _Signatures.approve, effect="repeatable", risk="high")

# Plans may name these, but the parser and the LLM do not offer them.
UNSPOKEN = frozenset(
    {
        PLAN_REST.name,
        SCHEDULE_APPROVE.name,
        "data.read",
        "data.rows",
        "data.daily",
        "speech.transcribe",
        "speech.transcribe_remotely",
    }
)

WITHOUT_CODE = (CHAT_POST, CHAT_REMIND, FILE_ARCHIVE, FILE_DELETE)
