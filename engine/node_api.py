"""The HTTP routes that nodes use. A node's credentials reach these and nothing else."""

import asyncio
import hmac
from urllib.parse import urlsplit

import structlog
from aiohttp import web
from redis import RedisError

from engine import checkpoints
from engine.cluster import Cluster
from engine.files import FileStore
from engine.nodes import Node
from engine.plan import Refused
from engine.protocol import MAX_FILE_BYTES, MAX_HELLO_BYTES, Hello, Welcome, fingerprint
from engine.store import Store

PREFIX = "/node/"

log = structlog.get_logger()


def bearer(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def has_token(request: web.Request, token: str) -> bool:
    return hmac.compare_digest(bearer(request).encode(errors="replace"), token.encode())


class NodeApi:
    def __init__(self, store: Store, cluster: Cluster, files: FileStore, admin_token: str) -> None:
        self._store = store
        self._cluster = cluster
        self._files = files
        self._admin_token = admin_token

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post(PREFIX + "join", self._join),
            web.post(PREFIX + "claims/{action}", self._claim),
            web.post(PREFIX + "checkpoints/{action}", self._checkpoint),
            web.get(PREFIX + "files/{sha256:[0-9a-f]{64}}", self._download),
            web.post(PREFIX + "files", self._upload),
        ]

    def _node(self, request: web.Request) -> Node:
        session = fingerprint(bearer(request))
        for node in self._cluster.roster.nodes.values():
            if node.session == session:
                return node
        raise Refused("这个节点还没有加入，或者已经被移除。", "unauthorized")

    async def _join(self, request: web.Request) -> web.Response:
        token = None if has_token(request, self._admin_token) else bearer(request)
        if token is not None and all(node.token != fingerprint(token) for node in self._cluster.roster.nodes.values()):
            raise Refused("加入令牌不对，或者已经作废。请在主机上运行 zhaoban node add 节点名", "unauthorized")
        hello = Hello.model_validate_json(await request.clone(client_max_size=MAX_HELLO_BYTES).read())
        node = await self._store.write(lambda tx: self._cluster.join(tx, hello, token))
        try:
            await asyncio.to_thread(self._cluster.link.admit, node.keys, fingerprint(hello.session))
        except RedisError as error:
            log.warning("node_not_admitted", node=node.name, error=str(error))
            raise Refused("现在连不上 Redis。", "unavailable") from None
        address = urlsplit(self._cluster.link.url)
        query = "&".join(part for part in address.query.split("&") if not part.startswith(("username=", "password=")))
        url = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}?{query}"
        return web.json_response(Welcome(id=node.id, redis_url=url.rstrip("?")).model_dump())

    async def _claim(self, request: web.Request) -> web.Response:
        node, action = self._node(request), request.match_info["action"]
        return web.json_response(await self._store.write(lambda tx: self._cluster.claim(tx, node, action)))

    async def _checkpoint(self, request: web.Request) -> web.Response:
        node, action, text = self._node(request), request.match_info["action"], (await request.json())["text"]
        dispatcher = self._cluster.dispatcher
        saved = await self._store.write(lambda tx: checkpoints.exchange(tx, dispatcher.out[node.id].get(action), text))
        return web.json_response(saved)

    async def _download(self, request: web.Request) -> web.StreamResponse:
        node, sha256 = self._node(request), request.match_info["sha256"]
        if sha256 not in (await self._store.write(lambda _: self._cluster.inputs_of(node)) or ()):
            raise Refused("这个文件不是该节点当前任务的输入。", "forbidden")
        return web.FileResponse(self._files.path(sha256))

    async def _upload(self, request: web.Request) -> web.Response:
        node = self._node(request)
        if await self._store.write(lambda _: self._cluster.inputs_of(node)) is None:
            raise Refused("该节点现在没有任务。", "forbidden")
        sha256, size = await self._files.receive(request.content.readany, MAX_FILE_BYTES)
        return web.json_response({"sha256": sha256, "size": size})
