"""What is limited or personal does not get out by a side door."""

from types import SimpleNamespace

import pytest

from bot.voice.hearing import hotwords
from engine.access import Access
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


def test_a_personal_columns_values_are_no_hotwords():
    dataset = {"source": "a.csv", "dimensions": {"客户": ["陈静"], "渠道": ["天猫"]}, "personal": ["客户"]}
    assert {"陈静", "天猫"} & set(hotwords(Access(workspace(订单=dataset)))) == {"天猫"}
