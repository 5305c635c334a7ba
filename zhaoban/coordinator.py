"""Wires a coordinator together, runs it, and stops it in order."""

import asyncio
import gc
import json
import signal
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import sqlalchemy as sa
import structlog
from aiohttp import web
from redis import RedisError, ResponseError
from redis.exceptions import AuthenticationError

from bot.allowance import Allowances
from bot.api.app import make_app
from bot.bot import Bot
from bot.doorman import api as door_api
from engine.catalog import Catalog
from engine.cluster import Cluster
from engine.database import DatabaseError, open_database
from engine.disk import Disk
from engine.engine import Engine
from engine.files import FileStore
from engine.link import Link
from engine.store import Store
from nlu.llm.drafts import Drafter
from nlu.llm.planner import Planner
from nlu.llm.replanner import LlmReplanner
from nlu.words.dictionary import dictionary
from skills.llm import Llm
from skills.settings import scrubbed
from zhaoban.catalog import builtin_specs
from zhaoban.contacts.pairing import show_codes
from zhaoban.environment import (
    Environment,
    address_file,
    admin_token,
    database_url,
    external_mark,
    listening_file,
    original_file,
    state_folder,
)
from zhaoban.errors import StartError
from zhaoban.operations.aftermath import Aftermath
from zhaoban.operations.database_check import check_database
from zhaoban.operations.debugging import Logs
from zhaoban.operations.original import listen_aside, refuse_events, running_original, standing_back
from zhaoban.operations.room import Room
from zhaoban.platforms import Platforms, build_platforms
from zhaoban.processes import Child, LocalWorker, free_port, listening_socket, start_valkey
from zhaoban.sections import Settings, load_settings
from zhaoban.services import build_services
from zhaoban.services.reloading import Reloading
from zhaoban.services.site import Site

DRAIN_SECONDS = 30

log = structlog.get_logger()


@dataclass(frozen=True)
class Options:
    folder: Path
    host: str
    port: int
    announce: Callable[[str, str], None]
    """Called with the URL and the admin token, once it can take work."""
    redis_port: int | None = None
    workers: Sequence[LocalWorker] = ()
    routes: Sequence[web.RouteDef] = field(default_factory=list)


class Coordinator:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._environment = Environment()
        self._children: list[Child] = []
        self._is_ready = False
        self._grace = 1.0

    async def run(self) -> None:
        """Until a signal. Raises `StartError`."""
        async with AsyncExitStack() as self._stack:
            serving = asyncio.create_task(self._serve())

            def stop(grace: float) -> None:
                self._grace = grace
                serving.cancel()

            for number, grace in ((signal.SIGINT, 1), (signal.SIGHUP, 1), (signal.SIGTERM, DRAIN_SECONDS)):
                if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:
                    asyncio.get_running_loop().add_signal_handler(number, stop, grace)
            try:
                with suppress(asyncio.CancelledError):
                    await serving
            except DatabaseError as error:
                raise StartError(str(error)) from None
            finally:
                self._is_ready = False

    async def _serve(self) -> None:
        options, stack = self._options, self._stack
        settings = load_settings(options.folder, has_workers=bool(options.workers))
        catalog = Catalog(builtin_specs())
        state = state_folder(options.folder)
        disk = Disk(state)
        disk.is_full()  # If so this lets the reserve go, which makes room to start.
        check_database(options.folder)
        token, store = admin_token(options.folder), Store(open_database(database_url(options.folder)), disk)
        stack.push_async_callback(store.close)
        engine, files = Engine(store, settings.workspace, catalog), FileStore(state / "files")
        engine.is_paused, engine.rules.is_kept = True, files.has
        planner = self._use_llm(settings, engine)
        was_standby = await self._lead(store)
        original = await running_original(options.folder, settings.server.url)
        listener = await self._bind(was_standby)
        if self._environment.database_url:
            external_mark(options.folder).touch()
        cluster = Cluster(engine, await self._open_redis(state, listener.getsockname()[1]), settings.for_skills)
        platforms = Platforms(Allowances(engine, {})) if original else build_platforms(settings, engine, files)
        bot = Bot(engine, cluster, files, state, platforms.channels, platforms.allowances, planner)
        url = _url(options.host, listener)
        bot.services += build_services(Site(options.folder, state, settings, bot, settings.server.url or url))
        workers = [
            worker.start(url, await store.write(partial(cluster.invite, name=worker.name)))
            for worker in options.workers
        ]
        stack.push_async_callback(_stop_all, workers, 0)
        await bot.ears.use(lambda _: None)
        await bot.service(Reloading).open()
        await store.write(partial(bot.service(Aftermath).take_up, again=original_file(options.folder).exists()))
        if original:
            await store.write(partial(engine.alert, text=standing_back(options.folder, original)))
        else:
            original_file(options.folder).unlink(missing_ok=True)
        await cluster.start()
        engine.is_paused = False
        stack.push_async_callback(bot.close)
        await bot.start()
        for service in bot.services:
            await service.start()

        app = make_app(bot, token, lambda: self._is_ready and cluster.link.is_up)
        app.middlewares.extend(
            [bot.service(Room).guard, bot.service(Logs).trace, *([refuse_events] if original else [])]
        )
        app.add_routes([*options.routes, *platforms.routes, *door_api.routes(store, bot.doorman)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listener, backlog=1024).start()
        where = {"host": options.host, "redis_port": urlsplit(cluster.link.url).port or 6379}
        listening_file(options.folder).write_text(json.dumps(where), "utf-8")
        address_file(options.folder).write_text(url, "utf-8")
        # Workers finish first, while there is still someone to report to.
        stack.push_async_callback(lambda: _stop_all(workers, self._grace, 0.3))
        await self._await_workers(workers, cluster)
        self._children += workers
        gc.freeze()
        self._is_ready = True
        options.announce(url, token)
        show_codes(bot.doorman.issue_codes())
        async with asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(listen_aside(bot) if original else bot.listen())
            while not store.deposed.is_set():
                await asyncio.sleep(0.2)
                for child in self._children:
                    child.revive()
            listening.cancel()
        self._grace = 0
        raise StartError("另一台主机已经接手了这个数据库，这一台就此退出。重新启动它，就会成为备机。")

    def _use_llm(self, settings: Settings, engine: Engine) -> Planner | None:
        if settings.llm is None:
            return None
        llm = Llm(settings.llm)
        self._stack.push_async_callback(llm.close)
        drafter = Drafter(llm, engine.gate)
        engine.use_replanner(LlmReplanner(drafter))
        return Planner(drafter)

    async def _lead(self, store: Store) -> bool:
        """Waits until no other coordinator leads, and says whether one did."""
        was_standby = False
        while True:
            try:
                if await store.try_open():
                    return was_standby
            except sa.exc.DBAPIError as error:
                if not was_standby:
                    raise StartError(f"打不开数据库：{scrubbed(str(error.orig))}") from None
            if not was_standby:
                print("已经有一台主机在用这个数据库。这一台作为备机待命，它停了就接手。", flush=True)
                await asyncio.to_thread(dictionary)  # So that taking over does not wait for it.
            was_standby = True
            await asyncio.sleep(0.5)

    async def _bind(self, was_standby: bool) -> socket.socket:
        host, port = self._options.host, self._options.port
        give_up_at = time.monotonic() + (60 if was_standby else 0)
        while True:
            try:
                return self._stack.enter_context(listening_socket(host, port))
            except OSError as error:
                if time.monotonic() >= give_up_at:
                    raise StartError(f"不能监听 {host}:{port}（{error.strerror}）。请用 --port 换一个端口。") from None
            await asyncio.sleep(0.2)

    async def _open_redis(self, state: Path, http_port: int) -> Link:
        url, valkey = self._environment.redis_url, None
        if url is None:
            host, port = self._options.host, self._options.redis_port
            if port is None and host not in ("localhost", "127.0.0.1", "::1"):
                port = free_port(host, (http_port + 1) % 65536)  # So that a firewall can name it.
            valkey, url = start_valkey(host, port, state)
            self._stack.push_async_callback(valkey.stop)
            self._children.append(valkey)
        try:
            link = Link(url)
        except ValueError:
            raise StartError("ZHAOBAN_REDIS_URL 要写成 redis://:密码@主机:6379/0 这样。") from None
        self._stack.callback(link.close)
        give_up_at = time.monotonic() + 10
        while True:
            try:
                await asyncio.to_thread(link.check)
            except (AuthenticationError, ResponseError) as error:
                raise StartError(f"ZHAOBAN_REDIS_URL 的账号要能用 ACL 命令，好给每个节点开账号：{error}") from None
            except RedisError as error:
                if valkey and not valkey.is_alive:
                    raise StartError("内置的 Valkey 没能启动，可能是端口被占用了。请用 --redis-port 换一个。") from None
                if time.monotonic() > give_up_at:
                    raise StartError(f"连不上 Redis，请检查 ZHAOBAN_REDIS_URL：{error}") from None
                await asyncio.sleep(0.02)
            else:
                return link

    async def _await_workers(self, workers: list[Child], cluster: Cluster) -> None:
        while not {worker.name for worker in workers} <= {node.name for node in cluster.roster.online}:
            if dead := [worker.name for worker in workers if not worker.is_alive]:
                raise StartError(f"节点 {dead[0]} 没能启动，原因见上面。")
            await asyncio.sleep(0.02)


async def _stop_all(children: list[Child], *graces: float) -> None:
    await asyncio.gather(*(child.stop(*graces) for child in children))


def _url(host: str, listener: socket.socket) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
