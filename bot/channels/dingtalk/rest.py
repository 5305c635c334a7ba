"""The calls that the channel makes. Each returns only if DingTalk said yes, down to the innermost flag."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
from yarl import URL

from bot.channels.base import NoAnswer, Undelivered
from bot.channels.dingtalk import refusals
from bot.channels.dingtalk.files import Media
from bot.channels.dingtalk.markup import compact_json
from bot.channels.dingtalk.refusals import Refused, refusal
from bot.channels.dingtalk.settings import DingTalkSettings
from bot.channels.dingtalk.transport import Transport
from skills.addresses import is_direct, local_id
from skills.settings import MissingVariable

_UPLOAD_SECONDS = 120
_TOKEN_SHARE_USED = 0.9

Body = dict[str, Any]


class CardNotShown(Undelivered):
    """DingTalk created the card, so its name is taken, but did not put it in the chat."""


class Rest:
    def __init__(self, settings: DingTalkSettings, transport: Transport) -> None:
        self._settings = settings
        self._transport = transport
        self._token = ""
        self._token_good_until = 0.0
        self._token_lock = asyncio.Lock()

    async def stream_address(self, topics: list[str]) -> URL:
        """Good for one connection."""
        request = {
            "clientId": self._settings.client_id,
            "clientSecret": self._secret(),
            "subscriptions": [{"type": "CALLBACK", "topic": topic} for topic in topics],
            "ua": "zhaoban",
        }
        with _preparing():
            body = await self._transport.request(
                "POST", self._url("gateway/connections/open"), json=request, expect="ticket"
            )
        return URL(body["endpoint"]).update_query(ticket=body["ticket"])

    async def reply(self, webhook: URL, message: Body) -> None:
        await self._transport.request("POST", webhook, json=message, expect="errcode")

    async def post(self, chat: str, kind: str, parameters: Body) -> None:
        request: Body = {"robotCode": self._settings.client_id, "msgKey": kind, "msgParam": compact_json(parameters)}
        if is_direct(chat):
            path, request["userIds"] = "robot/oToMessages/batchSend", [local_id(chat)]
        else:
            path, request["openConversationId"] = "robot/groupMessages/send", local_id(chat)
        body = await self._call("POST", path, request, expect=None)
        if body.get("invalidStaffIdList"):
            raise refusal("invalidStaffId")
        if body.get("flowControlledStaffIdList"):
            raise refusal("flowControlled")
        if not body.get("processQueryKey"):
            raise NoAnswer("钉钉的答复里没有结果。")

    async def create_card(self, request: Body) -> None:
        try:
            body = await self._call("POST", "card/instances/createAndDeliver", request, expect="success")
        except Refused as refused:
            if refused.code == refusals.CARD_EXISTS:
                return
            raise
        deliveries = (body.get("result") or {}).get("deliverResults")
        if not (body["success"] and deliveries and all(delivery.get("success") for delivery in deliveries)):
            raise CardNotShown("钉钉没有把卡片投放到会话里。")

    async def update_card(self, request: Body) -> None:
        body = await self._call("PUT", "card/instances", request, expect="success")
        if not body["success"] or body.get("result") is False:
            raise Undelivered("钉钉没有更新卡片。")

    async def upload(self, media: Media) -> str:
        async def attempt(token: str) -> Body:
            form = aiohttp.FormData({"type": media.kind}, quote_fields=False)
            form.add_field("media", media.stream(), filename=media.name)
            url = URL(f"{self._settings.oapi_url}/media/upload").with_query(access_token=token)
            return await self._transport.request("POST", url, data=form, expect="media_id", seconds=_UPLOAD_SECONDS)

        with _preparing():
            return str((await self._with_token(attempt))["media_id"])

    async def _call(self, method: str, path: str, request: Body, *, expect: str | None) -> Body:
        return await self._with_token(
            lambda token: self._transport.request(
                method, self._url(path), json=request, headers={"x-acs-dingtalk-access-token": token}, expect=expect
            )
        )

    async def _with_token(self, attempt: Callable[[str], Awaitable[Body]]) -> Body:
        token = await self._current_token()
        try:
            return await attempt(token)
        except Refused as refused:
            if refused.code not in refusals.STALE_TOKEN:
                raise
        if token == self._token:
            self._token_good_until = 0
        return await attempt(await self._current_token())

    async def _current_token(self) -> str:
        async with self._token_lock:
            if time.monotonic() >= self._token_good_until:
                request = {"appKey": self._settings.client_id, "appSecret": self._secret()}
                with _preparing():
                    body = await self._transport.request(
                        "POST", self._url("oauth2/accessToken"), json=request, expect="accessToken"
                    )
                self._token = body["accessToken"]
                self._token_good_until = time.monotonic() + body["expireIn"] * _TOKEN_SHARE_USED
            return self._token

    def _secret(self) -> str:
        try:
            return self._settings.client_secret.reveal()
        except MissingVariable as missing:
            raise Undelivered(missing.diagnosis.message + missing.diagnosis.hint, retry_after=60) from None

    def _url(self, path: str) -> URL:
        return URL(f"{self._settings.api_url}/v1.0/{path}")


@contextmanager
def _preparing() -> Iterator[None]:
    """For a call that shows nothing in a chat: without its answer, the message has certainly not gone out."""
    try:
        yield
    except NoAnswer as silence:
        raise Undelivered(str(silence), retry_after=2) from None
