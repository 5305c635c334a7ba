"""A rule stays within the rights of whoever published it."""

from dataclasses import replace

import pytest

from engine import versions
from engine.plan import Refused
from scheduler.rules import book
from skills.workspace import Workspace
from tests.rules.rig import COMPANY, Rig

LIMITED = Workspace.model_validate(COMPANY | {"datasets": {"工资": {"source": "a.csv", "people": ["李总"]}}})


async def acts_on_pay(rig):
    """After a restart."""
    again = Rig(rig.store, rig.folder)
    again.engine.access.workspace = LIMITED
    await again.book.start()
    await again.send(replace(again.event(str(len(await again.verdicts())), n=9), limits=("dataset:工资",)))
    return bool(again.started)


@pytest.mark.parametrize(("old", "new"), [("> 1", "> 2"), ('"name": "r"', '"name": "other"')])
@pytest.mark.parametrize("is_saved_anew", [False, True])
async def test_an_edit_by_hand_keeps_the_publishers_limit(rig, old, new, is_saved_anew):
    rule, file = await rig.publish("r", "payload.n > 1", person="张总"), rig.folder / "r.yaml"
    file.write_text(text := rule.text.replace(old, new))
    await rig.book.refresh()
    if is_saved_anew:
        file.unlink()
        await rig.book.refresh()
        file.write_text(text + "\n")
        await rig.book.refresh()
    assert not await acts_on_pay(rig)
    (name,) = rig.book.rules.by_name
    assert (await rig.store.read(lambda sql: versions.history(sql, "rule", name)))[0].person is None


async def test_someone_with_more_rights_can_publish_the_same_text(rig):
    await rig.publish("r", person="张总")
    assert [(await rig.publish("r")).version for _ in range(2)] == [2, 2]
    assert await acts_on_pay(rig)


async def test_a_text_that_could_not_be_saved_is_no_version(rig, monkeypatch):
    def refuse(*_):
        raise Refused("写不进去")

    await rig.publish("r", person="张总")
    monkeypatch.setattr(book, "save_text", refuse)
    with pytest.raises(Refused):
        await rig.publish("r")
    assert len(await rig.store.read(lambda sql: versions.history(sql, "rule", "r"))) == 1
