import pytest

from skills.builtin import data
from skills.errors import Failure

SALES = "日期,单号,渠道,手机号,金额\n2026-03-01,007,门店,13812345678,1.5\n2026-03-02,008,门店,,2\n"


def listed(desk, table):
    return data.rows(desk.context(), table)


def test_rows_are_plain_json_and_stay_masked(desk):
    table = desk.fetch(SALES)
    first = {"日期": "2026-03-01", "单号": "007", "渠道": "门店", "手机号": "138****5678", "金额": 1.5}
    assert listed(desk, table)[0] == first
    assert listed(desk, desk.run(data.summarize, table, by=["渠道"])) == [{"渠道": "门店", "金额": 3.5, "占比": 1}]


@pytest.mark.parametrize(("change", "passing"), [({"caution": "数据只到前天"}, True), ({"rows": 5001}, False)])
def test_a_stale_or_long_table_is_refused(desk, change, passing):
    with pytest.raises(Failure) as caught:
        listed(desk, desk.fetch(SALES).model_copy(update=change))
    assert caught.value.diagnosis.passing is passing
