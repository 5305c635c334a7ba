"""What one message is read against."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from nlu.reading import Speaker
from nlu.times import Calendar
from skills.spec import SkillSpec
from skills.workspace import Workspace


@dataclass(frozen=True)
class Scene:
    workspace: Workspace
    skills: Mapping[str, SkillSpec]
    calendar: Calendar
    now: datetime
    speaker: Speaker
    has_llm: bool = True

    @property
    def visible_datasets(self) -> list[str]:
        return [name for name in self.workspace.datasets if name not in self.speaker.hidden_datasets]

    def has_effect(self, skill: str) -> bool:
        return skill in self.skills and self.skills[skill].effect != "none"
