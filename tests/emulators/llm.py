"""A scripted OpenAI-compatible server. It takes only the request form that every provider accepts."""

import asyncio
import json
import threading
from collections import deque

from aiohttp import web

from skills.llm import PROBE

KEY = "sk-scripted-0123456789"
MODEL = "scripted"


def plan(*steps, opinion=""):
    return json.dumps({"steps": list(steps), "opinion": opinion}, ensure_ascii=False)


async def stall(_request):
    await asyncio.Event().wait()


async def trickle(request):
    """Never silent for long enough to trip a read time-out, and never done."""
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    await response.prepare(request)
    while True:
        await response.write(b" ")
        await asyncio.sleep(0.02)


async def hang_up(request):
    request.transport.abort()
    return web.Response()


def raw(status, body, content_type="application/json"):
    async def respond(_request):
        return web.Response(status=status, text=body, content_type=content_type)

    return respond


def _error(status, message):
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)


def _unportable(body, accepted):
    if unknown := body.keys() - {"model", "messages", "response_format", *accepted}:
        return f"unsupported parameters: {sorted(unknown)}"
    if body.get("model") != MODEL:
        return "no such model"
    messages = body.get("messages", [])
    roles = [message.get("role") for message in messages]
    if roles != ["system", "user", *["assistant", "user"] * (len(roles) // 2 - 1)]:
        return f"roles must alternate: {roles}"
    if not all(each.keys() == {"role", "content"} and isinstance(each["content"], str) for each in messages):
        return "a message has a role and a text"
    if not all(each["content"].strip() for each in messages):
        return "a message may not be empty"
    if body.get("response_format") not in (None, {"type": "json_object"}):
        return "this response_format is unavailable"
    if "response_format" in body and "JSON" not in messages[0]["content"]:
        return "the prompt must contain the word JSON"
    return None


class ScriptedLlm:
    """Each answer is the text of a completion, or a handler that answers in some other way."""

    def __init__(self):
        self._answers = deque()
        self.requests = []
        self.refused = []
        self.standing = lambda _request: None
        """Gives the answer to a request whose turn cannot be foreseen, or `None`."""
        self.accepted = set()
        """Provider-specific parameters that it takes."""
        self.probe = '{"ok": true}'
        """The answer to each question of whether it is back."""
        self.probes = 0

    def will(self, *answers):
        self._answers.extend(answers)

    @property
    def prompts(self):
        return ["\n".join(message["content"] for message in body["messages"]) for body in self.requests]

    @property
    def settings(self):
        return f'\n[llm]\nbase_url = "{self.url}"\napi_key = "${{LLM_API_KEY}}"\nmodel = "{MODEL}"\n'

    def forget(self):
        self._answers.clear()

    def settle(self):
        """Fails if a request was refused or an answer was never asked for, and starts afresh."""
        refused, unused = self.refused, list(self._answers)
        self.requests, self.refused, self._answers, self.accepted = [], [], deque(), set()
        assert not refused, refused
        assert not unused, unused

    async def _complete(self, request):
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return _error(401, "wrong key")
        body = await request.json()
        problem = _unportable(body, self.accepted)
        if not problem and body["messages"] == PROBE:
            self.probes += 1
            answer = self.probe
        else:
            self.requests.append(body)
            answer = None if problem else self.standing(body["messages"][1]["content"])
        if problem := problem or (not answer and not self._answers and f"unscripted: {body['messages'][1:]}"):
            self.refused.append(problem)
            return _error(400, problem)
        answer = answer or self._answers.popleft()
        if callable(answer):
            return await answer(request)
        choice = {"index": 0, "message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
        return web.json_response(
            {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": MODEL, "choices": [choice]}
        )

    async def _open(self):
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._open())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result(10)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
