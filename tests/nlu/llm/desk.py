"""The templates and the planner as the bot puts them together, for the sample company."""

from datetime import datetime
from importlib.resources import files
from tomllib import loads

from engine.access import Access
from engine.catalog import Catalog
from engine.gate import Gate
from engine.plan import Origin
from nlu.llm.drafts import Drafter
from nlu.llm.planner import Planner
from nlu.reading import Memory, Speaker
from nlu.understander import Understander
from skills.builtin.signatures import PLAN_REST, UNSPOKEN
from skills.context import Context
from skills.contract import skill
from skills.llm import Llm, LlmSettings
from skills.registry import load_specs
from skills.workspace import Workspace

NOW = datetime(2027, 1, 6, 10)
LAST_WEEK = "2026-12-28/2027-01-04"

MORE = """
[datasets."会员"]
source = "data/会员.csv"
measures = ["积分"]
personal = ["昵称"]
dimensions = { "昵称" = ["小茶壶"], "等级" = ["金卡", "客服13900139000"] }

[skills."file.archive"]
people = ["张总"]
"""


@skill("room.book")
def book(ctx: Context, at: datetime) -> None:
    """订会议室"""


class Desk:
    def __init__(self, **settings):
        company = loads(
            files("zhaoban.sample").joinpath("company.toml").read_text("utf-8").replace("$smtp_port", "1") + MORE
        )
        workspace = Workspace.model_validate({key: company[key] for key in company.keys() - {"mail"}})
        specs = [*load_specs(), PLAN_REST, book.spec]
        self.llm = Llm(LlmSettings(**settings))
        self._planner = Planner(Drafter(self.llm, Gate(Catalog(specs), Access(workspace), lambda _: None)))
        self._understander = Understander(workspace, [spec for spec in specs if spec.name not in UNSPOKEN])
        self._memory = Memory()

    async def say(self, text, person="王芳"):
        speaker, origin = Speaker(person), Origin(person=person, chat="web:ops", text=text)
        first = self._understander.read(text, now=NOW, memory=self._memory, speaker=speaker)
        reading = await self._planner.reconsider(first, self._understander, origin, NOW, self._memory, speaker)
        self._memory = reading.memory
        return reading
