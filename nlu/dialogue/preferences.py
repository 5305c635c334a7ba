"""What a person's answers and corrections teach, for next time."""

from pydantic import BaseModel, JsonValue, ValidationError

from nlu.dialogue.context import Gap
from nlu.dialogue.datasets import datasets_in
from nlu.facts import BY, MEASURE, SUMMARIZE, Fact, Slot, about, of, plugins_in
from nlu.grammar.patterns import Phrase
from nlu.scene import Scene
from nlu.words.tagging import Token

MAX_PREFERENCES = 50


class Default(BaseModel, frozen=True):
    """A parameter's value for when it is not said."""

    dataset: str
    fact: Fact


class Preferences(BaseModel):
    names: dict[str, str] = {}
    """What an ambiguous name turned out to mean."""
    defaults: list[Default] = []

    @classmethod
    def of(cls, stored: dict[str, JsonValue]) -> "Preferences":
        try:
            return cls.model_validate(stored)
        except ValidationError:  # Written by another version.
            return cls()

    def learn_name(self, gap: Gap, facts: list[Fact]) -> None:
        asked = gap.fact
        if not asked or len(asked.options) < 2 or not isinstance(asked.options[0], str):
            return
        chosen = [name for name in asked.options if any(fact.options == (name,) for fact in of(facts, gap.slot))]
        if len(chosen) == 1:
            self.names = dict([*self.names.items(), (asked.words, chosen[0])][-MAX_PREFERENCES:])

    def learn_correction(self, before: list[Fact], after: list[Fact], scene: Scene) -> None:
        for word, name in self.names.items():
            if old := next((fact for fact in before if fact.words == word and fact not in after), None):
                meant = [fact.options[0] for fact in of(after, old.slot) if fact not in before and fact.options]
                shares = [each for each in meant if word in getattr(scene.workspace.contacts.get(each), "aliases", ())]
                self.names[word] = shares[0] if shares else name
        dataset = next(iter(datasets_in(after)), "")
        for fact in after:
            if fact not in before and fact.options and fact.mode == "set" and _is_learnable(fact.slot, scene):
                kept = [each for each in self.defaults if (each.dataset, each.fact.slot) != (dataset, fact.slot)]
                self.defaults = [*kept, Default(dataset=dataset, fact=fact.but(doubt="", job=0))][-MAX_PREFERENCES:]

    def applied(self, facts: list[Fact], scene: Scene) -> list[Fact]:
        """Each preference used leaves a doubt, so it is always mentioned, and an effect waits for a yes."""
        facts = [self._settled(fact) for fact in facts]
        skills = {*plugins_in(facts), *([SUMMARIZE] if about(facts, SUMMARIZE) else [])}
        for default in self.defaults:
            slot = default.fact.slot
            fits = default.dataset == next(iter(datasets_in(facts)), "") and slot.skill in skills
            if fits and not of(facts, slot) and not (slot == BY and of(facts, MEASURE)) and _is_learnable(slot, scene):
                facts.append(default.fact.but(doubt=f"按你上次的更正，{_spelled(default, scene)}"))
        return facts

    def _settled(self, fact: Fact) -> Fact:
        name = self.names.get(fact.words)
        if len(fact.options) < 2 or name not in fact.options:
            return fact
        return fact.but(options=(name,), doubt=f"上次你说的“{fact.words}”是{name}")

    def answer(self, tokens: list[Token], scene: Scene) -> str | None:
        """Lists or forgets, if that is what the message asks for."""
        phrase = Phrase(tokens)
        text = "".join(token.said for token in tokens)
        entries = self._entries(scene)
        named = [key for key in entries if key in text]
        if phrase.has("forget/delete/cancel .{0,9} preference | preference .{0,5} forget/delete/cancel") or (
            named and phrase.has("^ forget | ba .{1,6} forget")
        ):
            gone = named or ([] if phrase.has("contact/measure/dimension") else list(entries))
            self.names = {word: name for word, name in self.names.items() if word not in gone}
            self.defaults = [default for default in self.defaults if default.fact.words not in gone]
            return f"好的，已经忘掉：{'；'.join(entries[key] for key in gone)}。" if gone else "没有记过这样的偏好。"
        if phrase.has("preference") and not phrase.has("unknown/dataset/them/opinion"):
            listed = "".join(f"\n{entry}" for entry in entries.values())
            return (
                f"我记住了这些：{listed}\n说“忘掉我的偏好”可以全部清除。" if entries else "我还没有记住你的任何偏好。"
            )
        return None

    def _entries(self, scene: Scene) -> dict[str, str]:
        names = {word: f"“{word}”是{name}" for word, name in self.names.items()}
        return names | {default.fact.words: _spelled(default, scene) for default in self.defaults}


def _is_learnable(slot: Slot, scene: Scene) -> bool:
    """Only how a result looks. Who gets it and which rows it has are never assumed."""
    if slot in (MEASURE, BY):
        return True
    params = scene.skills[slot.skill].params if slot.skill in scene.skills and plugins_in([Fact(slot=slot)]) else ()
    return any(p.name == slot.param and not p.required and p.kind not in ("contact", "group", "period") for p in params)


def _spelled(default: Default, scene: Scene) -> str:
    slot, words = default.fact.slot, default.fact.words
    if slot.skill == SUMMARIZE:
        return f"{default.dataset}默认{'按' + words + '汇总' if slot == BY else '看' + words}"
    return f"{scene.skills[slot.skill].title if slot.skill in scene.skills else slot.skill}默认用{words}"
