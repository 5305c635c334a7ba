import re
from pathlib import Path
from typing import get_args

import pytest

import bot.console
from engine.run import ActionKind
from engine.states import ACTION, RUN, STEP
from scheduler.rules import lanes
from scheduler.schedules import schedule
from zhaoban.commands import states


def test_every_state_has_a_word():
    assert states.STATES.keys() == {*RUN, *STEP, *ACTION}
    assert states.KINDS.keys() == {*get_args(ActionKind)}
    assert states.SCHEDULES.keys() == {*get_args(schedule.State)}
    assert states.RULE_ACTIONS.keys() == {*get_args(lanes.State)}


@pytest.mark.parametrize("table", ["STATES", "KINDS", "DELIVERIES", "NODES", "SCHEDULES", "FIRINGS", "RULE_ACTIONS"])
def test_the_commands_use_the_consoles_words(table):
    scripts = (Path(bot.console.__file__).parent / "page").rglob("*.js")
    text = "".join(path.read_text("utf-8") for path in scripts if path.parent.name != "vendor")
    assert getattr(states, table).items() <= set(re.findall(r'\b(\w+): \[?"([^"]+)"', text))
