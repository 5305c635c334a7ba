"""What a person in a chat is offered when items of a `for_each` fail for good."""

from engine import core, events
from engine.plan import Origin, Plan, Step
from skills.errors import Diagnosis
from tests.engine.desk import Desk

GONE = Diagnosis(code="gone", message="gone")


def reading_two():
    steps = [Step(id="each", skill="read", for_each="[1, 2]", expressions={"value": "item"})]
    desk = Desk(*steps)
    desk.run = core.start("r", Plan(steps=steps), Origin(person="me", chat="web:ops"), desk.rules, desk.now).run
    return desk


def test_one_bad_item_can_be_skipped_and_the_rest_kept():
    desk = reading_two()
    desk.finish("each[0]", diagnosis=GONE)
    desk.finish("each[1]", "two")
    desk.tell(events.Decided("skip", "me", desk.hold.id))
    assert (desk.run.state, desk.run.by_id["each"].output) == ("completed", ["two"])


def test_with_no_good_item_there_is_nothing_to_choose():
    desk = reading_two()
    for item in ("each[0]", "each[1]"):
        desk.finish(item, diagnosis=GONE)
    assert desk.run.state == "failed"
