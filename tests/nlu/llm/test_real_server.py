"""Against a real OpenAI-compatible server. It shows that the two can talk, and nothing about accuracy."""

import os

import pytest
from structlog.testing import capture_logs

from skills.llm import LlmDown
from tests.nlu.llm.desk import Desk

URL = os.environ.get("TEST_LLM_URL")
SETTINGS = {"base_url": URL, "model": os.environ.get("TEST_LLM_MODEL", "any"), "api_key": "${TEST_LLM_KEY}"}
HELLO = [{"role": "user", "content": 'Answer with this JSON and nothing else: {"ok": true}'}]

pytestmark = pytest.mark.skipif(not URL, reason="TEST_LLM_URL names no server")


async def test_it_takes_our_requests_and_nothing_with_an_effect_runs_unasked():
    desk = Desk(**SETTINGS, timeout=80, extra_body={"max_tokens": 40})
    with capture_logs() as failures:
        assert (await desk.llm.ask(HELLO)).strip()
        reading = await desk.say("上周那摊子生意盘完捎给管钱的")
    await desk.llm.close()
    assert failures == []
    assert reading.text
    if reading.decision == "run":
        assert all(step.skill.startswith(("data.", "report.")) for step in reading.steps)
    else:
        assert reading.choices


async def test_a_wrong_key_is_reported_without_the_key():
    desk = Desk(**SETTINGS | {"api_key": "sk-mistyped"})
    with pytest.raises(LlmDown, match=r"^AuthenticationError 401$"):
        await desk.llm.ask(HELLO)
    await desk.llm.close()
