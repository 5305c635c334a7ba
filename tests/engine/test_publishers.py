"""A workflow is bound by its publisher's limits as well as its caller's."""

import json
from dataclasses import replace

import pytest
import sqlalchemy as sa

from engine import core, versions
from engine.access import Access
from engine.catalog import Catalog
from engine.clearance import Clearing
from engine.database import migrate
from engine.documents import Document
from engine.gate import Gate
from engine.plan import Origin, Plan, Step
from engine.workflows import workflow_in
from skills.builtin import data, report
from skills.workspace import Workspace
from tests.engine.desk import read

COMPANY = {
    "contacts": {"李总": {}, "张总": {"role": "admin"}},
    "groups": {"运营群": {"chat": "web:ops"}},
    "datasets": {
        "工资": {"source": "a.csv", "people": ["李总"]},
        "订单": {"source": "b.csv", "unmasked_for": ["李总"]},
        "销售": {"source": "c.csv", "groups": ["运营群"]},
    },
}


def workflow(name, publisher, **step):
    return replace(workflow_in(Document(name, json.dumps({"name": name, "steps": [step]}))), publisher=publisher)


def last_step(*workflows, **origin):
    """Of the first of them, as 李总 starts it."""
    workspace = Workspace.model_validate(COMPANY)
    gate = Gate(Catalog([data.fetch.spec, report.build.spec, read.spec], workflows), Access(workspace), lambda _: None)
    plan, origin = Plan(steps=[Step(id="a", skill=workflows[0].name)]), Origin(person="李总", **origin)
    steps = core.start("r", plan, origin, Clearing(gate, lambda _: None, {}), 1).run.steps
    return [each for each in steps if each.plan.skill != "report.build"][-1]


@pytest.mark.parametrize(("publisher", "state"), [("张总", "failed"), ("李总", "executing"), (None, "executing")])
def test_the_limit_covers_what_it_calls_and_what_it_is_given(publisher, state):
    inner = workflow("inner", None, skill="data.fetch", params={"dataset": "${'工资'}"})
    assert last_step(workflow("outer", publisher, skill="inner"), inner).state == state
    assert last_step(workflow("given", publisher, skill="read", when="true"), limits=("dataset:工资",)).state == state


@pytest.mark.parametrize(("publisher", "is_unmasked"), [("张总", False), ("李总", True)])
def test_personal_details_stay_masked_unless_its_publisher_may_see_them(publisher, is_unmasked):
    fetching = workflow("orders", publisher, skill="data.fetch", params={"dataset": "订单"})
    assert last_step(fetching).terms.unmasked == is_unmasked


@pytest.mark.parametrize(("chat", "state"), [("web:ops", "executing"), ("web:other", "failed")])
def test_a_limit_to_groups_goes_by_where_it_is_called_and_not_by_its_publisher(chat, state):
    fetching = workflow("sales", "张总", skill="data.fetch", params={"dataset": "销售"})
    assert last_step(fetching, chat=chat).state == state


def test_an_upgrade_gives_earlier_edits_by_hand_their_publisher():
    database = sa.create_engine("sqlite://")
    with database.connect() as sql:
        migrate(sql, "0007")
        for number, person in enumerate([None, "李总", "张总", None], 1):
            sql.exec_driver_sql("INSERT INTO versions VALUES ('rule', 'r', ?, 1, ?, '')", (number, person))
        sql.commit()
        migrate(sql)
        assert [each.publisher for each in versions.history(sql, "rule", "r")] == ["张总", "张总", "李总", None]
    database.dispose()
