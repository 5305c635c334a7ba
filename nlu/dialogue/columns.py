"""The columns and values that words stand for in one data set."""

import re
from typing import Any

from nlu.dialogue.context import Gap
from nlu.dialogue.draft import Draft
from nlu.facts import BY, MEASURE, WHERE, Fact, Slot
from nlu.scene import Scene
from nlu.words.lexicon import Column

_MONEY = ("额", "费", "费用", "款", "价", "收入", "成本", "利润")
_PEOPLE = ("人", "员", "师", "顾问", "司机", "经理", "客户")
_AREAS = ("地区", "区域", "大区", "片区")
_CLASSES = "(?:类[型别]|等级|级别|来源)"
"""A 客户类型 is no 客户."""
_COUNT = ("量", "数")
_RATIO = ("率", "比")
_ROWS = ("单数", "单量", "笔数", "条数", "次数")


def _is_money(name: str) -> bool:
    return any(
        word in name for word in (*_MONEY, "金", "值", "工资", "毛利", "应收", "应付", "支出")
    ) and not name.endswith(_COUNT)


class Columns:
    """Where it cannot tell, it adds a question to the draft."""

    def __init__(self, dataset: str, draft: Draft, scene: Scene) -> None:
        self.dataset, self._draft = dataset, draft
        self._config = scene.workspace.datasets[dataset]
        self._hidden = dataset in scene.speaker.hidden_datasets

    def each(self, facts: list[Fact]) -> list[Column]:
        found = []
        for fact in facts:
            columns = self.matching(fact)
            if len(columns) == 1:
                found.append(columns[0])
            else:
                self.ask(fact.slot, columns, fact)
        return found

    def matching(self, fact: Fact) -> list[Column]:
        columns = [Column(*option) for option in fact.options if option[0] == self.dataset]
        return columns or self._alike(fact) or self._unlisted(fact)

    def measured_in(self, unit: str) -> list[str]:
        """The measures that an amount in this kind of unit may be of, going by their names."""
        measures, every = self._config.measures, [*self._config.measures, *self._config.formulas]
        if unit in ("ratio", "rows"):
            return [name for name in every if name.endswith(_RATIO if unit == "ratio" else _ROWS)]
        fitting = [name for name in measures if not unit or _is_money(name) == (unit == "money")]
        return fitting if unit != "pieces" else [name for name in fitting if not name.endswith(_ROWS)]

    def measures_called(self, word: str) -> list[str]:
        """金额 may be any amount of money, but 单价 is no 销售额."""
        if found := re.fullmatch("总?(?:(?P<money>金?额|钱)|数?[量数])", word):
            names = self.measured_in("money" if found["money"] else "pieces")
            return [name for name in names if name.endswith(word[-1])] or names
        return [name for name in (*self._config.measures, *self._config.formulas) if word in name]

    @property
    def are_inferred(self) -> bool:
        return not (self._config.date or self._config.measures or self._config.dimensions)

    def is_formula(self, name: str) -> bool:
        return name in self._config.formulas

    def shown(self, options: dict[str, Any]) -> dict[str, Any]:
        return {} if self._hidden else options

    def filters(self, facts: list[Fact]) -> dict[str, dict[str, list[str]]]:
        """What is left out is named as such, since the data may hold values that nobody has listed."""
        facts = [fact for fact in facts if (fact.options[0][2] if fact.options else fact.mode != "drop")]
        where = self._values([fact for fact in facts if fact.mode != "drop"])
        exclude = self._values([fact for fact in facts if fact.mode == "drop"])
        for name, values in list(exclude.items()):
            listed = where.get(name, self._config.dimensions[name])
            if listed and {*listed} <= {*values}:
                self._draft.gaps.append(Gap(slot=WHERE, question=f"没法去掉“{values[-1]}”。要看哪些{name}？"))
            if name in where:
                where[name] = [value for value in listed if value not in values]
                del exclude[name]
        return {"where": where, "exclude": exclude}

    def _values(self, facts: list[Fact]) -> dict[str, list[str]]:
        values: dict[str, list[str]] = {}
        for column in dict.fromkeys(self.each(facts)):
            values.setdefault(column.name, []).append(column.value)
        return values

    def ranked(self) -> list[str]:
        """What a ranking ranks when nobody said."""
        if len(self._config.dimensions) > 1:
            self.ask(BY, [], None)
        return list(self._config.dimensions)

    def _alike(self, fact: Fact) -> list[Column]:
        """销售金额 means 销售额, though only another data set has a 金额; 按店 means 门店."""
        if fact.slot == BY:
            parts = _PEOPLE if fact.words == "谁" else _AREAS if fact.words in _AREAS else (fact.words,)
            names = [
                name for name in self._config.dimensions if not re.fullmatch(f"{re.escape(fact.words)}{_CLASSES}", name)
            ]
            return [Column(self.dataset, name) for name in names if any(part in name for part in parts)]
        endings = next((each for each in (_MONEY, _COUNT) if fact.slot == MEASURE and fact.words.endswith(each)), ())
        alike = [Column(self.dataset, name) for name in self._config.measures if name.endswith(endings)]
        if len(alike) == 1 and fact.words not in alike[0].name:
            self._draft.guesses.append(f"我把“{fact.words}”理解成了“{alike[0].name}”")
        return alike

    def _unlisted(self, fact: Fact) -> list[Column]:
        """A name may be a value of a dimension whose values the workspace does not list."""
        dimensions = [name for name, values in self._config.dimensions.items() if not values and fact.slot == WHERE]
        if len(dimensions) == 1:
            self._draft.objections.append(f"我把“{fact.words}”当成了一个{dimensions[0]}")
        return [Column(self.dataset, name, fact.words) for name in dimensions]

    def ask(self, slot: Slot, columns: list[Column], fact: Fact | None) -> None:
        problem = f"{self.dataset}里没有“{fact.words}”{'这一列' * (slot == BY)}。" if fact and not columns else ""
        problem = "" if fact and fact.words == "谁" else problem
        if slot == WHERE:
            every = [Column(self.dataset, name, v) for name, values in self._config.dimensions.items() for v in values]
            options = {f"{column.name}是{column.value}": column for column in columns or every}
            options = {"不筛选": Column(self.dataset, ""), **options}
            question = "要看哪一个？"
        else:
            config = self._config
            names = [*config.measures, *config.formulas] if slot == MEASURE else config.dimensions
            options = {column.name: column for column in columns or [Column(self.dataset, name) for name in names]}
            question = "要看哪个指标？" if slot == MEASURE else "要按什么汇总？"
        self._draft.gaps.append(Gap(slot=slot, question=problem + question, options=self.shown(options), fact=fact))
