"""A nursery with a few plugins, and a way to talk to its bot."""

import json
from dataclasses import asdict
from datetime import date, datetime
from functools import cache
from typing import Annotated, Literal

from pydantic import Field

from nlu.reading import Memory, Speaker
from nlu.understander import Understander
from skills.context import Context
from skills.contract import skill
from skills.period import Period
from skills.registry import load_specs
from skills.values import Contact, Receipt, Report, Table
from skills.workspace import Workspace

NOW = datetime(2027, 3, 10, 10)  # A Wednesday.
LAST_WEEK, LAST_MONTH, YESTERDAY = "2027-03-01/2027-03-08", "2027-02-01/2027-03-01", "2027-03-09/2027-03-10"

WORKSPACE = Workspace.model_validate(
    {
        "contacts": {
            "出纳": {"email": "cash@example.com"},
            "园艺部": {"email": "garden@example.com"},
            "方总": {"email": "fang@example.com", "aliases": ["方国平"]},
            "宋佳": {"email": "jia@example.com", "aliases": ["小宋"]},
            "宋涛": {"email": "tao@example.com", "aliases": ["小宋"]},
            "股东": {"members": ["方总", "宋涛"]},
        },
        "groups": {"苗圃群": {"chat": "web:field"}, "门市群": {"chat": "web:shop"}},
        "employees": {"小算": {"skills": ["data.*", "report.*"]}, "小信": {"skills": ["mail.*"]}},
        "feeds": {"花木快讯": {"url": "https://example.com/feed"}},
        "datasets": {
            "出圃": {
                "source": "out.csv",
                "date": "日期",
                "measures": ["株数", "货款"],
                "dimensions": {"品种": ["月季", "桂花", "银杏"], "基地": ["一号棚", "二号棚"]},
                "synonyms": {"品种": ["树种"]},
            },
            "领料": {
                "source": "stock.csv",
                "date": "日期",
                "measures": ["用量"],
                "dimensions": {"班组": ["园艺部", "运输队"], "供货商": []},
            },
        },
    }
)


@skill("plant.label", effect="repeatable", says=["给{plot}挂上{label}牌子"])
def label(ctx: Context, plot: Annotated[str, Field(description="地块")], label: str) -> str:
    """给地块挂牌"""
    return plot + label


@skill("plant.water", says=["(安排|预约){day}给{plot}浇水"])
def water(ctx: Context, day: date, plot: str, mode: Literal["滴灌", "喷灌"] = "喷灌") -> str:
    """安排浇水"""
    return f"{day}{plot}{mode}"


@skill("pay.advance", says=["给{who}预支{amount}元工资"])
def advance(ctx: Context, who: Contact, amount: float) -> str:
    """预支工资"""
    return f"{who}{amount}"


@skill("table.outliers", effect="none", says=["标出离群值"])
def outliers(ctx: Context, table: Table) -> Table:
    """标出离群值"""
    return table


@skill("disk.upload", says=["上传到网盘"])
def upload(ctx: Context, report: Report) -> Receipt:
    """上传网盘"""
    return Receipt(text=report.title)


@skill("stock.count", effect="none", says=["盘一下{place}"])
def count(ctx: Context, place: str) -> str:
    """盘点"""
    return place


@skill("weather.log", effect="none", says=["调取{period}的墒情"])
def moisture(ctx: Context, period: Period) -> Table:
    """取墒情"""
    raise NotImplementedError


@skill("radio.call", says=["用对讲机对{who}说{text}"])
def radio(ctx: Context, who: Contact, text: str) -> str:
    """对讲"""
    return who + text


@skill("shed.book", says=["预订{shed}温室"])
def book(ctx: Context, shed: str, at: datetime) -> str:
    """订温室"""
    return f"{shed}{at}"


PLUGINS = (label, water, advance, outliers, upload, count, moisture, radio, book)
SPECS = [*load_specs(), *(each.spec for each in PLUGINS)]


@cache
def understander():
    return Understander(WORKSPACE, SPECS)


class Talk:
    """One person's side of a chat. The memory goes through JSON, as it does in the store."""

    def __init__(self, **speaker):
        self.memory, self.now, self.speaker = Memory(), NOW, Speaker(**speaker)

    def say(self, *turns):
        for turn in turns:
            reading = understander().read(turn, now=self.now, memory=self.memory, speaker=self.speaker)
            self.keep(reading)
        return reading

    def keep(self, reading):
        self.memory = Memory(**json.loads(json.dumps(asdict(reading.memory))))
        return reading

    def click(self, reading, label):
        return self.say(next(choice.says for choice in reading.choices if choice.label == label))


def say(*turns):
    return Talk().say(*turns)


def plan(reading):
    return {step.skill: step.params for step in reading.steps}
