"""What is limited or personal does not get out by a side door."""

from types import SimpleNamespace

import pytest

from bot.voice.hearing import hotwords
from engine import core
from engine.access import Access
from engine.catalog import Catalog
from engine.clearance import Clearing
from engine.gate import Gate
from engine.plan import Origin, Plan, Step
from skills.builtin import data
from skills.builtin.web import skills as web
from skills.workspace import Workspace
from zhaoban.errors import StartError
from zhaoban.services.rules import _limited_in


def workspace(**datasets):
    return Workspace.model_validate({"contacts": {"李总": {}}, "datasets": datasets})


def limited_in(folder, **sources):
    datasets = {name: {"source": source, "people": ["李总"]} for name, source in sources.items()}
    site = SimpleNamespace(
        folder=folder, settings=SimpleNamespace(workspace=workspace(**datasets, 销售={"source": "hr"}))
    )
    return _limited_in(site, "exports", folder / "hr")


@pytest.mark.parametrize(
    ("source", "found"), [("hr", "工资"), ("./hr/*.csv", "工资"), ("hr/a.xlsx", "工资"), ("data/a.xlsx", None)]
)
def test_a_watched_folder_has_the_limits_of_the_data_set_in_it(tmp_path, source, found):
    assert limited_in(tmp_path, 工资=source) == found


def test_a_watched_folder_with_two_limited_data_sets_is_refused(tmp_path):
    with pytest.raises(StartError, match="工资、奖金"):
        limited_in(tmp_path, 工资="hr/a.csv", 奖金="hr/b.csv")


def clearing():
    catalog = Catalog([data.fetch.spec, web.read.spec])
    gate = Gate(catalog, Access(workspace(工资={"source": "a.csv", "people": ["李总"]})), lambda _: None)
    return Clearing(gate, lambda _: None, {})


@pytest.mark.parametrize(("author", "state"), [(None, "executing"), ("李总", "executing"), ("张总", "failed")])
@pytest.mark.parametrize("owner", [None, "李总"])
def test_a_rule_fetches_nothing_that_its_author_may_not(owner, author, state):
    plan = Plan(steps=[Step(id="f", skill="data.fetch", expressions={"dataset": "'工' + '资'"})])
    assert core.start("r", plan, Origin(person=owner, author=author), clearing(), 1).run.steps[0].state == state


@pytest.mark.parametrize(("limits", "state"), [((), "executing"), (("dataset:工资",), "failed")])
def test_limited_data_goes_into_no_address(limits, state):
    reading = Step(id="r", skill="web.read", expressions={"url": "'https://example.com/?' + pay"})
    plan = Plan(steps=[reading], variables={"pay": "9000"})
    assert core.start("r", plan, Origin(limits=limits), clearing(), 1).run.steps[0].state == state


def test_a_personal_columns_values_are_no_hotwords():
    dataset = {"source": "a.csv", "dimensions": {"客户": ["陈静"], "渠道": ["天猫"]}, "personal": ["客户"]}
    assert {"陈静", "天猫"} & set(hotwords(Access(workspace(订单=dataset)))) == {"天猫"}
