"""What the forms offer, and the way between them and YAML."""

import asyncio
from difflib import unified_diff

from aiohttp import web
from pydantic import Field

from bot.api.common import Body, as_json
from bot.api.routing import CALLER, route
from bot.bot import Bot
from bot.editor.conditions import Condition, as_cel, condition_of
from bot.editor.drafts import Draft, draft_of, text_of
from bot.editor.files import Text
from bot.service import Service
from bot.sources import as_known
from engine.documents import MAX_BYTES
from skills.builtin.signatures import UNSPOKEN


class Change(Text):
    draft: Draft


class Comparison(Text):
    old: str = Field(max_length=MAX_BYTES)


class Conversion(Body):
    when: Condition


class Forms(Service):
    def __init__(self, bot: Bot) -> None:
        self._bot = bot

    @route("GET", "/api/editor/palette")
    async def palette(self, request: web.Request) -> web.Response:
        """List the skills that a step can use, and the names that its parameters can take."""
        bot, catalog = self._bot, self._bot.engine.catalog
        workspace = as_known(bot.people.workspace, bot.sources.learned, None)
        hidden = bot.ears.speaker(request[CALLER]).hidden_datasets
        skills = [
            spec.model_dump() | {"offered": name not in UNSPOKEN, "workflow": name in catalog.workflows}
            for name, spec in catalog.specs.items()
        ]
        names = {
            "contact": list(workspace.contacts),
            "group": list(workspace.groups),
            "dataset": list(workspace.datasets),
            "feed": list(workspace.feeds),
            "employee": list(workspace.employees),
        }
        columns = {
            name: {"measures": [*each.measures, *each.formulas], "dimensions": each.dimensions}
            for name, each in workspace.datasets.items()
            if name not in hidden
        }
        return as_json({"skills": skills, "names": names, "datasets": columns})

    @route("POST", "/api/editor/draft", body=Text)
    async def as_draft(self, request: web.Request) -> web.Response:
        """Read a workflow's or a rule's YAML as the editor's draft."""
        body = Text.model_validate_json(await request.read())
        return as_json({"draft": await body.read(draft_of)})

    @route("POST", "/api/editor/text", body=Change)
    async def as_text(self, request: web.Request) -> web.Response:
        """Write a draft into the YAML that it was read from, keeping the comments."""
        body = Change.model_validate_json(await request.read())
        return as_json({"text": await body.read(lambda document: text_of(body.draft, document))})

    @route("POST", "/api/editor/condition", body=Conversion)
    async def convert(self, request: web.Request) -> web.Response:
        """Give a condition both as CEL and, if it is simple enough, as rows."""
        cel = as_cel(Conversion.model_validate_json(await request.read()).when).strip()
        return as_json({"cel": cel, "when": condition_of(cel)})

    @route("POST", "/api/editor/difference", body=Comparison)
    async def compare(self, request: web.Request) -> web.Response:
        """List the lines that differ between two texts, as a unified diff."""
        body = Comparison.model_validate_json(await request.read())
        lines = unified_diff(body.old.splitlines(), body.text.splitlines(), lineterm="", n=2)
        return as_json({"lines": (await asyncio.to_thread(list, lines))[3:]})
