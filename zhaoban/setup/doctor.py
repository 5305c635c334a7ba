"""`zhaoban doctor`: tries everything that the settings name, and sends nobody anything."""

import asyncio
import socket
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from bot.channels.base import Finding
from bot.channels.dingtalk import doctor as dingtalk
from bot.channels.wecom import doctor as wecom
from bot.doorman.door import has_admin_on
from bot.doorman.pairing import PLATFORMS
from engine.access import Access
from engine.document_folder import DocumentFolder
from engine.documents import DocumentError
from engine.worker.client import Client, Denied, Unreachable
from scheduler.rules.rule import rule_in
from scheduler.rules.settings import RulesSettings, Sources
from scheduler.schedules.files import read_files
from scheduler.schedules.timing import Almanac
from scheduler.signs import Credentials
from skills.builtin import smtp
from skills.builtin.browser.settings import BrowserSettings
from skills.builtin.mail import MailSettings
from skills.builtin.speech import endpoint, local
from skills.builtin.speech.audio import BYTES_PER_SECOND
from skills.builtin.speech.settings import SpeechSettings
from skills.builtin.tables.records import read_records
from skills.builtin.tables.source import read_source
from skills.dataset import DatasetConfig
from skills.errors import Failure
from skills.llm import Llm, LlmDown, LlmSettings, json_in
from skills.period import Period
from skills.settings import scrubbed
from skills.workspace import Workspace
from zhaoban.address import EVERYWHERE, http_url, is_loopback, mismatch
from zhaoban.catalog import load_catalog
from zhaoban.contacts.stored import with_admitted
from zhaoban.environment import Environment, address_file
from zhaoban.errors import StartError
from zhaoban.operations.database_check import check_database
from zhaoban.operations.retention import RetentionSettings
from zhaoban.sections import ServerSettings, Settings, load_section, load_settings
from zhaoban.settings import FILE

_OTHER_SECTIONS: dict[str, type[BaseModel]] = {
    "rules": RulesSettings,
    "sources": Sources,
    "retention": RetentionSettings,
    "credentials": Credentials,
}
_LLM_FIXES = {
    "401": "密钥不对，请检查 [llm] 的 api_key。",
    "403": "这个密钥没有权限，请检查 [llm] 的 api_key 和 model。",
    "402": "账户余额不足，请先充值。",
    "404": "没有这个地址或模型，请检查 [llm] 的 base_url（多半以 /v1 结尾）和 model。",
    "400": '请求被拒绝了，请检查 [llm] 的 model；如果它不支持 JSON 模式，请加上 format = "none"。',
    "429": "被限流了，或者额度用完了，请到服务商那里看看。",
}


class Caution(Finding):
    """Worth knowing, but no fault."""


def doctor(folder: Path) -> bool:
    """Whether all is well."""
    faults = 0
    for finding in _findings(folder):
        is_fault = finding.fix is not None and not isinstance(finding, Caution)
        faults += is_fault
        print(f"[{'有错' if is_fault else '注意' if finding.fix else '正常'}] {finding.what}", flush=True)
        for line in scrubbed(finding.fix or "").splitlines():
            print(f"       {line}")
    print(f"\n有 {faults} 处要改，改好后请再检查一遍。" if faults else "\n检查通过。")
    return not faults


def _findings(folder: Path) -> Iterator[Finding]:
    try:
        settings = load_settings(folder, has_workers=False)
    except StartError as error:
        yield Finding(FILE, f"{error}\n改好这里才能检查别的。")
        return
    yield Finding(FILE, "\n".join(other_sections(folder)) or None)
    yield _address(folder, settings.server)
    yield _skills(folder, settings)
    yield from _rules(folder)
    yield from _schedules(folder, settings.workspace)
    yield from _browser(folder)
    for name, dataset in settings.workspace.datasets.items():
        yield _dataset(folder, name, dataset, settings.workspace.timezone)
    if not settings.workspace.datasets:
        yield Caution("数据", "还没有，所以只能处理发到聊天里的表格。请运行 zhaoban dataset add 文件。")
    yield _mail(folder)
    if settings.llm:
        yield asyncio.run(_llm(settings.llm))
    yield from _speech(folder)
    if settings.dingtalk:
        yield from asyncio.run(dingtalk.check(settings.dingtalk))
    if settings.wecom:
        yield from asyncio.run(wecom.check(settings.wecom, bot_running=_may_be_running(folder)))
    try:
        check_database(folder)
        workspace = with_admitted(folder, settings.workspace)
    except StartError as error:
        yield Finding("数据库", str(error))
    else:
        yield from _people(workspace, [name for name in ("dingtalk", "wecom") if getattr(settings, name)])


def other_sections(folder: Path) -> Iterator[str]:
    for name, model in _OTHER_SECTIONS.items():
        try:
            load_section(folder, name, model, is_used_here=model is not Credentials)
        except StartError as error:
            yield str(error)


def _address(folder: Path, server: ServerSettings) -> Finding:
    url = server.url or http_url(server.host, server.port)
    what, host = f"访问地址 {url}", urlsplit(url).hostname
    if is_loopback(host) or host in EVERYWHERE:
        fix = "手机打不开这个地址的登录链接。" if server.host in EVERYWHERE else "只有本机能访问。"
        return Caution(what, fix + "要让手机和别的机器访问，请填上 [server] 的 url 和 host。")
    problem = None
    if _may_be_running(folder):
        try:
            Client([url]).request("GET", "/healthz", "", timeout=5)
            return Finding(what)
        except (Unreachable, Denied) as error:
            problem = f"从这台机器访问不通（{error}）。如果照办正在运行，请检查域名、证书、反向代理和防火墙。"
    if fault := mismatch(url, server.host, server.port):
        return Finding(what, fault)
    return Caution(what, problem) if problem else Finding(f"{what} 的设置（启动后再检查一遍，会实际连一次）")


def _rules(folder: Path) -> Iterator[Finding]:
    for name, rule in DocumentFolder(folder / "rules", rule_in).read().items():
        yield Finding(f"规则 {name}", str(rule)) if isinstance(rule, DocumentError) else Finding(f"规则 {name} 的写法")


def _schedules(folder: Path, workspace: Workspace) -> Iterator[Finding]:
    for name, written in read_files(folder / "schedules").items():
        what = f"定时任务 {name}"
        if isinstance(written, DocumentError):
            yield Finding(what, str(written))
            continue
        try:
            Almanac(workspace).timing(written.file.when, time.time())
            yield Finding(f"{what} 的写法")
        except ValueError as error:
            yield Finding(what, str(written.document.fault(["when"], str(error))))


def _browser(folder: Path) -> Iterator[Finding]:
    what, elsewhere = "浏览器", "如果由别的节点来做，可以不管。"
    try:
        settings = load_section(folder, "browser", BrowserSettings)
    except StartError as error:
        yield Caution(what, f"{error}\n{elsewhere}")
        return
    if settings and not find_spec("playwright"):
        yield Caution(what, f'这台机器没有装 browser 组件，请运行 pip install ".[browser]"。{elsewhere}')
    elif settings:
        from skills.builtin.browser.chromium import find_program

        fix = f"找不到 Chromium、Chrome 或 Edge，请装一个，或者在 [browser] 里写上 path。{elsewhere}"
        yield Caution(what, None if find_program(settings.path) else fix)


def _skills(folder: Path, settings: Settings) -> Finding:
    what = "插件、接口和工作流"
    try:
        catalog = load_catalog(folder)
    except StartError as error:
        return Finding(what, str(error))
    doubts = [
        f"{workflow.path} 用到的技能 {step.skill} 这台机器上没有。如果它不在别的节点上，请检查拼写。"
        for workflow in catalog.workflows.values()
        for step in workflow.steps
        if step.skill not in catalog.specs
    ]
    doubts += [
        f'[skills."{name}"] 说的技能这台机器上没有。如果是名字写错了，这条限制就不起作用。'
        for name in settings.workspace.skills
        if name not in catalog.specs
    ]
    doubts += [
        f"技能 {spec.name} 需要 [plugins.{need}] 这一节，请补上。"
        for spec in catalog.specs.values()
        for need in spec.needs
        if need not in settings.for_skills
    ]
    return Caution(what, "\n".join(doubts)) if doubts else Finding(what)


def _dataset(folder: Path, name: str, config: DatasetConfig, timezone: str) -> Finding:
    what, today = f"数据「{name}」", datetime.now(ZoneInfo(timezone)).date()
    # A database or an API is asked for a week only.
    windows = [Period.of_days(today - timedelta(days=7), today)] if config.date else []
    try:
        records = read_records(read_source(folder, name, config, windows).parts, config, timezone)
    except Failure as failure:
        fix = failure.diagnosis.message + failure.diagnosis.hint
        if config.node:
            return Caution(what, f"它在节点 {config.node} 上，从这台机器读不到：{fix}")
        return Finding(what, fix)
    if fault := records.fault(records.frame):
        return Caution(what, f"{fault}用到这些行的请求会失败，请改正。")
    return Finding(what)


def _mail(folder: Path) -> Finding:
    what = "邮箱的连接和登录"
    try:
        settings = load_section(folder, "mail", MailSettings)
        if settings is None:
            return Caution("邮箱", "还没有配置 [mail]，所以发不了邮件。")
        # With no recipient, it stops once the server has accepted the login and the sender.
        smtp.deliver(settings, {}, b"")
    except StartError as error:
        return Finding(what, str(error))
    except Failure as failure:
        if failure.diagnosis.code != "mail_recipients_refused":
            return Finding(what, failure.diagnosis.message.replace("，邮件没有发出", "") + failure.diagnosis.hint)
    return Finding(what)


async def _llm(settings: LlmSettings) -> Finding:
    what, llm = "大模型", Llm(settings)
    question = [
        {"role": "system", "content": "只回答一个 JSON 对象。"},
        {"role": "user", "content": '请回答 {"ok": true}'},
    ]
    try:
        json_in(await asyncio.wait_for(llm.ask(question), settings.timeout))
    except TimeoutError:
        return Finding(what, f"{settings.timeout:g} 秒内没有回答。请调大 [llm] 的 timeout，或者换一个快些的模型。")
    except LlmDown as problem:
        usual = "没有得到回答，请检查 [llm] 的 base_url 和这台机器的网络。"
        return Finding(what, f"{_LLM_FIXES.get(str(problem).split()[-1], usual)}（{problem}）")
    except ValueError:
        return Finding(what, "它的回答不是 JSON，请在 [llm] 里换一个 model。")
    finally:
        await llm.close()
    return Finding(what)


def _speech(folder: Path) -> Iterator[Finding]:
    try:
        settings = load_section(folder, "speech", SpeechSettings)
    except StartError as error:
        yield Finding("语音识别", str(error))
        return
    if settings and settings.base_url:
        yield _speech_endpoint(settings)
    if settings and settings.has_local_model:
        yield _speech_model(folder, settings)


def _speech_endpoint(settings: SpeechSettings) -> Finding:
    what = "语音转写接口"
    try:
        endpoint.recognise(settings, bytes(BYTES_PER_SECOND), [])
    except Failure as failure:
        fix = "请检查 [speech] 的 base_url（多半以 /v1 结尾）、api_key 和 model，以及这台机器的网络。"
        return Finding(what, failure.diagnosis.message + fix)
    return Finding(what)


def _speech_model(folder: Path, settings: SpeechSettings) -> Finding:
    what, (name, path) = "本机的语音模型", local.locate(settings, folder)
    if not local.is_installed():
        return Caution(
            what, '这台机器没有装语音识别，所以没有检查。如果别的节点也没有装，请运行 pip install ".[voice]"。'
        )
    if local.is_model(path):
        return Finding(what)
    if settings.download_from and not path.exists():
        return Caution(what, f"{name} 还没有下载。收到第一段语音时才开始下载，要等几分钟。")
    return Finding(what, f"{path} 里要有 config.yaml 和 model.pt，请检查 [speech] 的 local_model。")


def _may_be_running(folder: Path) -> bool:
    """With a shared database, the coordinator may be on any machine."""
    if Environment().database_url:
        return True
    try:
        address = urlsplit(address_file(folder).read_text("utf-8"))
        socket.create_connection((address.hostname, address.port or 80), timeout=2).close()
    except (FileNotFoundError, ConnectionRefusedError):
        return False
    except OSError:
        pass  # Kicking a running bot would be worse than leaving a check out.
    return True


def _people(workspace: Workspace, platforms: list[str]) -> Iterator[Finding]:
    if not platforms:
        yield Caution("聊天平台", "还没有配置 [dingtalk] 或 [wecom]，所以只能在网页上用。")
    for name in platforms:
        fix = "还没有。启动后会显示一个配对码，把它单独发给机器人。"
        yield Caution(f"{PLATFORMS[name]}上的管理员", None if has_admin_on(workspace, name) else fix)
    access = Access(workspace)
    has_approver = access.people_with("approver") or len(access.people_with("admin")) > 1
    fix = '还没有。删除、给外人发邮件这类操作要由发起人以外的人批准，请给一位有账号的联系人写上 role = "approver"。'
    yield Caution("审批人", None if has_approver else fix)
