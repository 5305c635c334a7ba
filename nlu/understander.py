"""The one entry to understanding. docs/understanding.md describes the stages."""

from collections.abc import Sequence
from datetime import datetime

from engine.plan import Step
from nlu.dialogue.adopting import facts_of, is_current, renamed
from nlu.dialogue.context import LIFETIME, Context
from nlu.dialogue.deciding import Decider
from nlu.dialogue.describing import describe
from nlu.dialogue.preferences import Preferences
from nlu.dialogue.suggestions import examples
from nlu.dialogue.turn import Turn
from nlu.dialogue.wiring import Chain
from nlu.grammar.templates import Templates
from nlu.reading import Memory, Reading, Speaker
from nlu.scene import Scene
from nlu.times import Calendar
from nlu.words.dictionary import dictionary
from nlu.words.lexicon import Lexicon
from nlu.words.tagging import tag
from skills.spec import SkillSpec
from skills.workspace import Workspace

MAX_LENGTH = 2000


class Understander:
    def __init__(self, workspace: Workspace, skills: Sequence[SkillSpec], *, has_llm: bool = True) -> None:
        dictionary()
        self._workspace = workspace
        self._has_llm = has_llm
        self._skills = {skill.name: skill for skill in skills}
        self._calendar = Calendar(workspace.calendar)
        self._lexicon = Lexicon(workspace)
        self._templates = Templates(skills, self._lexicon)

    def read(self, text: str, *, now: datetime, memory: Memory, speaker: Speaker) -> Reading:
        """What the message asks for. It changes nothing; `now` is naive local time."""
        if len(text) > MAX_LENGTH:
            return Reading(
                "none", memory, text=f"这条消息有 {len(text)} 个字，我最多读 {MAX_LENGTH} 个。请说得短一些。"
            )
        scene, context = self._scene(now, speaker), Context.of(memory, now)
        turn = Turn(
            scene,
            context if is_current(context.facts, scene) else context.cleared(),
            Decider(scene, Preferences.of(memory.preferences)),
            self._templates,
            tag=lambda words: tag(words, self._lexicon, now, self._calendar),
            examples=lambda: examples(self._workspace, self._skills, speaker, sending=False),
        )
        return turn.read(text.encode(errors="replace").decode().strip())

    def propose(
        self,
        steps: Sequence[Step],
        *,
        now: datetime,
        memory: Memory,
        speaker: Speaker,
        reuse: frozenset[str] = frozenset(),
    ) -> Reading:
        """Adopts a plan made elsewhere, in dependency order. Steps in `reuse` keep their ids if they ran unchanged."""
        scene, context = self._scene(now, speaker), Context.of(memory, now)
        chain = Chain(context.last_id, [step for step in context.started if step.id in reuse])
        ids: dict[str, str] = {}
        for step in steps:
            ids[step.id] = chain.add(renamed(step, ids))
        context = Context(
            expires=now + LIFETIME,
            last_id=chain.last_id,
            facts=facts_of(chain.steps, scene),
            steps=chain.steps,
            started=chain.started,
            adopted=True,
        )
        decider = Decider(scene, Preferences.of(memory.preferences))
        earlier = frozenset(chain.earlier)
        fresh = [self._skills.get(step.skill) for step in chain.steps if step.id not in earlier]
        if any(skill is None or skill.effect != "none" for skill in fresh):
            return decider.confirm(context, self.describe(chain.steps), [], steps=chain.steps, earlier=earlier)
        return decider.reading("run", decider.started(context), steps=chain.steps, earlier=earlier)

    def chain(self, memory: Memory, now: datetime) -> list[Step]:
        """The steps of the request that the conversation is about, if it is still live."""
        return Context.of(memory, now).steps

    def describe(self, steps: Sequence[Step]) -> str:
        return describe(steps, self._skills)

    def examples(self, speaker: Speaker, *, effects: bool = True) -> list[str]:
        """Without `effects`, none of them sends or changes anything."""
        usable = {name: skill for name, skill in self._skills.items() if effects or skill.effect == "none"}
        return examples(self._workspace, usable, speaker)

    def _scene(self, now: datetime, speaker: Speaker) -> Scene:
        return Scene(self._workspace, self._skills, self._calendar, now, speaker, self._has_llm)
