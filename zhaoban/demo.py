"""`zhaoban demo`: the sample company, two workers that share no folder, and a mail sink."""

import asyncio
import shutil
import time
from datetime import datetime
from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from aiohttp import web
from aiosmtpd.smtp import SMTP, Envelope

from bot.api.common import as_json
from bot.api.files import attachment
from zhaoban.coordinator import Coordinator, Options
from zhaoban.errors import StartError
from zhaoban.processes import LocalWorker, free_port
from zhaoban.sample import write_sample

MAX_MAILS_SHOWN = 50
SAMPLE_WORK = Path(__file__).with_name("sample") / "work"
"""Schedules and a rule. They are copied only once, so that what is changed in the console stays."""


class MailSink:
    """Keeps each mail as a file, and passes none on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def handle_DATA(self, _server: SMTP, _session: object, envelope: Envelope) -> str:
        await asyncio.to_thread((self._folder / f"{time.time_ns()}.eml").write_bytes, envelope.original_content or b"")
        return "250 OK"

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/demo/mails", self._list),
            web.get(r"/api/demo/mails/{id:\d+}/{number:\d{1,3}}/{name}", self._file),
        ]

    def _read(self, mail_id: str) -> EmailMessage:
        return message_from_bytes((self._folder / f"{mail_id}.eml").read_bytes(), policy=policy.default)

    def _shown(self, mail_id: str) -> dict[str, Any]:
        mail = self._read(mail_id)
        body = mail.get_body(("plain",))
        names = [part.get_filename("附件") for part in mail.iter_attachments()]
        return {
            "id": mail_id,
            "at": datetime.fromtimestamp(int(mail_id) / 1e9).astimezone(),
            **{header: str(mail.get(header, "")) for header in ("to", "cc", "subject")},
            "text": body.get_content() if body else "",
            "files": [
                {"name": name, "url": f"/api/demo/mails/{mail_id}/{n}/{quote(name, safe='')}"}
                for n, name in enumerate(names)
            ],
        }

    async def _list(self, _: web.Request) -> web.Response:
        def newest_first() -> list[dict[str, Any]]:
            return [
                self._shown(path.stem) for path in sorted(self._folder.glob("*.eml"), reverse=True)[:MAX_MAILS_SHOWN]
            ]

        return as_json({"mails": await asyncio.to_thread(newest_first)})

    async def _file(self, request: web.Request) -> web.Response:
        try:
            mail = await asyncio.to_thread(self._read, request.match_info["id"])
            part = list(mail.iter_attachments())[int(request.match_info["number"])]
        except (OSError, IndexError):
            raise web.HTTPNotFound from None
        return web.Response(body=part.get_payload(decode=True), headers=attachment(request.match_info["name"]))


def _announce(url: str, token: str) -> None:
    print(f"\n照办已经启动，用浏览器打开：\n\n    {url}/#token={quote(token)}\n")
    print("把页面上的示例点一遍，就能看到报表、审批、定时任务、规则和控制台。按 Ctrl-C 退出。", flush=True)


def demo(folder: Path, host: str, port: int | None) -> None:
    mails, mail_node = folder / "state" / "demo-mail", folder / "state" / "mail-node"
    if not mails.is_dir() and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StartError(f"{folder} 里已经有别的东西了。演示会改写设置和数据，请用 --workspace 指定一个空文件夹。")
    (folder / "state").mkdir(mode=0o700, parents=True, exist_ok=True)
    for each in (mails, mail_node):
        each.mkdir(exist_ok=True)
    if not (folder / "schedules").is_dir():
        shutil.copytree(SAMPLE_WORK, folder, dirs_exist_ok=True)
    workers = [LocalWorker("报表机器人", folder), LocalWorker("邮件机器人", mail_node)]
    sink, port = MailSink(mails), free_port(host, 8700) if port is None else port
    asyncio.run(_serve(Options(folder, host, port, _announce, workers=workers, routes=sink.routes()), sink))


async def _serve(options: Options, sink: MailSink) -> None:
    server = await asyncio.get_running_loop().create_server(lambda: SMTP(sink, hostname="localhost"), "127.0.0.1")
    write_sample(options.folder, datetime.now(ZoneInfo("Asia/Shanghai")).date(), server.sockets[0].getsockname()[1])
    try:
        await Coordinator(options).run()
    finally:
        server.close()
