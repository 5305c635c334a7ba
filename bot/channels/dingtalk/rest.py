"""The calls that the channel makes. Each returns only if DingTalk said yes, down to the innermost flag."""

import asyncio
import io
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar

import aiohttp
from yarl import URL

from bot.channels.base import NoAnswer, Undelivered
from bot.channels.dingtalk import refusals
from bot.channels.dingtalk.markup import compact_json
from bot.channels.dingtalk.meter import Meter, Pool
from bot.channels.dingtalk.refusals import Refused, refusal
from bot.channels.dingtalk.settings import DingTalkSettings
from bot.channels.dingtalk.transport import TRANSFER_SECONDS, Transport, new_session
from skills.addresses import is_direct, local_id
from skills.settings import MissingVariable

BASE_SCOPE = "qyapi_base"
SEND_SCOPE = "qyapi_robot_sendmsg"
CARD_SCOPE = "Card.Instance.Write"

_TOKEN_SHARE_USED = 0.9
_LONGEST_WAIT_SECONDS = 5

Body = dict[str, Any]
T = TypeVar("T")


class Rest:
    def __init__(self, settings: DingTalkSettings, transport: Transport, meter: Meter) -> None:
        self._settings = settings
        self._transport = transport
        self._meter = meter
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
            body = await self._request("POST", self._url("gateway/connections/open"), json=request, expect="ticket")
        self._meter.spend("calls")  # Not among the calls that are known to be free.
        return URL(body["endpoint"]).update_query(ticket=body["ticket"])

    async def reply(self, webhook: URL, message: Body) -> None:
        # DingTalk does not say which allowance this uses.
        await self._request("POST", webhook, "messages", "calls", json=message, expect="errcode")

    async def post(self, chat: str, kind: str, parameters: Body) -> str:
        request: Body = {"robotCode": self._settings.client_id, "msgKey": kind, "msgParam": compact_json(parameters)}
        if is_direct(chat):
            path, request["userIds"] = "robot/oToMessages/batchSend", [local_id(chat)]
        else:
            path, request["openConversationId"] = "robot/groupMessages/send", local_id(chat)
        body = await self._call("POST", path, SEND_SCOPE, request, expect=None)
        if body.get("invalidStaffIdList"):
            raise refusal("invalidStaffId")
        if body.get("flowControlledStaffIdList"):
            raise refusal("flowControlled")
        if not body.get("processQueryKey"):
            raise NoAnswer("钉钉的答复里没有结果。")
        return str(body["processQueryKey"])

    async def create_card(self, request: Body) -> str | None:
        body = await self._call("POST", "card/instances/createAndDeliver", CARD_SCOPE, request, expect="success")
        deliveries = (body.get("result") or {}).get("deliverResults")
        if not (body["success"] and deliveries and all(delivery.get("success") for delivery in deliveries)):
            raise Undelivered("钉钉没有把卡片投放到会话里。")
        return deliveries[0].get("carrierId") or None

    async def update_card(self, request: Body) -> None:
        body = await self._call("PUT", "card/instances", CARD_SCOPE, request, expect="success")
        if not body["success"] or body.get("result") is False:
            raise Undelivered("钉钉没有更新卡片。")

    async def upload(self, kind: str, name: str, content: bytes) -> str:
        async def attempt(token: str) -> Body:
            form = aiohttp.FormData({"type": kind}, quote_fields=False)
            form.add_field("media", io.BytesIO(content), filename=name)
            url = self._old_url("media/upload", token)
            return await self._request(
                "POST", url, "calls", data=form, expect="media_id", scope=BASE_SCOPE, seconds=TRANSFER_SECONDS
            )

        with _preparing():
            return str((await self._with_token(attempt))["media_id"])

    async def download(self, code: str) -> bytes:
        request = {"downloadCode": code, "robotCode": self._settings.client_id}
        with _preparing():
            body = await self._call("POST", "robot/messageFiles/download", SEND_SCOPE, request, expect="downloadUrl")
        return await self._transport.fetch(URL(body["downloadUrl"], encoded=True))

    async def contacts(self, path: str, scope: str, request: Body) -> Any:
        def attempt(token: str) -> Awaitable[Body]:
            url = self._old_url(f"topapi/v2/{path}", token)
            return self._request("POST", url, json=request, expect="result", scope=scope)

        with _preparing():
            return (await self._with_token(attempt))["result"]

    async def _call(self, method: str, path: str, scope: str, request: Body, *, expect: str | None) -> Body:
        def attempt(token: str) -> Awaitable[Body]:
            headers = {"x-acs-dingtalk-access-token": token}
            return self._request(
                method, self._url(path), "calls", json=request, headers=headers, expect=expect, scope=scope
            )

        return await self._with_token(attempt)

    async def _request(self, method: str, url: URL, *pools: Pool, **options: Any) -> Body:
        """Whatever may have reached DingTalk is counted, even if it was refused."""
        try:
            body = await self._transport.request(method, url, **options)
        except refusals.UsedUp as refused:
            self._meter.exhausted(refused.pool)
            raise
        except (Refused, NoAnswer) as error:
            self._meter.spend(*pools)
            if isinstance(error, refusals.WronglySetUp):
                self._meter.alert(f"{error.reason}。")
            raise
        self._meter.spend(*pools)
        return body

    async def _with_token(self, attempt: Callable[[str], Awaitable[Body]]) -> Body:
        token = await self.token()
        try:
            return await attempt(token)
        except Refused as refused:
            if refused.code not in refusals.STALE_TOKEN:
                raise
        if token == self._token:
            self._token_good_until = 0
        return await attempt(await self.token())

    async def token(self) -> str:
        async with self._token_lock:
            if time.monotonic() >= self._token_good_until:
                request = {"appKey": self._settings.client_id, "appSecret": self._secret()}
                with _preparing():
                    body = await self._request(
                        "POST", self._url("oauth2/accessToken"), json=request, expect="accessToken"
                    )
                self._token = body["accessToken"]
                self._token_good_until = time.monotonic() + body["expireIn"] * _TOKEN_SHARE_USED
            return self._token

    def _secret(self) -> str:
        try:
            return self._settings.client_secret.reveal()
        except MissingVariable as missing:
            reason = missing.diagnosis.message + missing.diagnosis.hint
            self._meter.alert(f"连不上钉钉：{reason}")
            raise Undelivered(reason, retry_after=60) from None

    def _url(self, path: str) -> URL:
        return URL(f"{self._settings.api_url}/v1.0/{path}")

    def _old_url(self, path: str, token: str) -> URL:
        return URL(f"{self._settings.oapi_url}/{path}").with_query(access_token=token)


@asynccontextmanager
async def connected(settings: DingTalkSettings) -> AsyncIterator[Rest]:
    """For a command that runs once."""
    async with new_session() as session:
        yield Rest(settings, Transport(session), Meter())


async def patiently(read: Callable[[], Awaitable[T]], tries: int) -> T:
    """Repeats a call that changes nothing, while its refusal will pass soon enough for someone who is waiting."""
    for _ in range(tries - 1):
        try:
            return await read()
        except Undelivered as error:
            if error.retry_after is None or error.retry_after > _LONGEST_WAIT_SECONDS:
                raise
            await asyncio.sleep(error.retry_after)
    return await read()


@contextmanager
def _preparing() -> Iterator[None]:
    """For a call that shows nothing in a chat: without its answer, the message has certainly not gone out."""
    try:
        yield
    except NoAnswer as silence:
        raise Undelivered(str(silence), retry_after=2) from None
