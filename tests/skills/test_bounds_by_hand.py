"""Conditions on amounts and rankings by change, beside the same sums done by hand."""

import operator
from collections import defaultdict
from decimal import Decimal
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from skills.builtin import data
from tests.skills.desk import Desk, days

TESTS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "other_than": operator.ne}
AMOUNTS = st.sampled_from(["-20.5", "0", "0.1", "0.2", "0.3", "30", "100"]).map(Decimal)
MONTH = st.lists(st.tuples(st.integers(1, 4), st.sampled_from("甲乙丙"), st.none() | AMOUNTS), min_size=1, max_size=8)


def sums(rows, divisor=1):
    found = defaultdict(list)
    for _, name, amount in rows:
        found[name] += [] if amount is None else [amount]
    return {name: round(sum(each) / divisor, 10) if each else None for name, each in found.items()}


@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(MONTH, MONTH, st.sampled_from(list(TESTS)), AMOUNTS, st.booleans(), st.sampled_from(["sum", "daily"]))
def test_a_ranking_by_change_after_a_condition(tmp_path_factory, before, now, test, limit, of_groups, how):
    desk, months = Desk(tmp_path_factory.mktemp("desk")), {2: before, 3: [*now, (31, "甲", Decimal(1))]}
    lines = [f"2026-0{n}-{day:02},{name},{'' if x is None else x}" for n in months for day, name, x in months[n]]
    table = desk.fetch("\n".join(["日期,渠道,金额", *lines]), days("2026-03-01", "2026-03-31"))
    of_what = {"by": ["渠道"], "how": how} if of_groups else {}
    table = desk.run(data.filter_by_amount, table, **{test: limit}, **of_what)

    divisors = {n: len({row[0] for row in rows}) if how == "daily" else 1 for n, rows in months.items()}
    totals = sums(months[3], divisors[3])

    def passes(row):
        amount = totals.get(row[1]) if of_groups else row[2]
        return amount is not None and TESTS[test](amount, limit)

    old, new = (sums(filter(passes, rows), divisors[n]) for n, rows in months.items())
    assert table.rows == sum(map(passes, months[3]))
    if not new:
        return
    expected = {}
    for name in new | old if how == "sum" else new:
        figure, base = new.get(name, 0), old.get(name, 0 if how == "sum" and old else None)
        expected[name] = (figure, old.get(name), None if None in (figure, base) else figure - base)
    with patch("skills.builtin.tables.chart.draw", lambda ctx, summary, frame: summary.data):
        frame = desk.frame(desk.run(data.summarize, table, ["渠道"], rank="change", how=how))
    assert {name: tuple(rest) for name, *rest in frame.select("渠道", "金额", "上期", "增减").rows()} == expected
    assert frame["增减"].drop_nulls().is_sorted(descending=True)
