"""Pressing a button that changes something, and finding out what came of it."""

from dataclasses import dataclass

from playwright.async_api import ElementHandle, Error, Request

from skills.builtin.browser.fields import enter_all
from skills.builtin.browser.settings import PageSettings
from skills.builtin.browser.tab import DATA, Tab, polling, shown
from skills.builtin.browser.visiting import as_failure, asks_to_log_in, reach, said_since
from skills.errors import Failure, NotDone

_YES = ("确定", "确认")


@dataclass(frozen=True)
class Submission:
    button: str
    confirm: str | None
    success: str | None
    rejected: list[str]
    row: str | None = None


@dataclass(frozen=True)
class Prepared:
    button: ElementHandle
    text: str


async def prepare(tab: Tab, page: PageSettings, values: dict[str, str], how: Submission) -> Prepared:
    """All that can be done before the effect."""
    await reach(tab, page)
    await enter_all(tab, values)
    return Prepared(await tab.ready(await tab.find(how.button, row=how.row)), await tab.text())


async def submit(tab: Tab, prepared: Prepared, how: Submission) -> None:
    """Raises `NotDone` only if the site has certainly not taken it."""
    try:
        with tab.session.gateway.without_resending():
            refusal = await _refusal(tab, prepared, how)
    except (Failure, Error, TimeoutError) as error:
        message = f"已经点了「{shown(how.button)}」，但没有看到结果：{as_failure(tab, error).diagnosis.message}"
        raise Failure(message, code="unconfirmed") from None
    if refusal:
        raise NotDone(refusal, code="rejected", passing=False)


async def _refusal(tab: Tab, prepared: Prepared, how: Submission) -> str:
    def is_new(words: str, text: str) -> bool:
        words, text, before = (each.replace(" ", "") for each in (words, text, prepared.text))  # As in 确 定.
        return text.count(words) > before.count(words)

    # The browser itself stops a form with a required field left empty.
    complaint = await tab.soon(prepared.button.evaluate(_COMPLAINT))
    if complaint:
        return f"表单不让提交：{complaint}"
    await tab.press(prepared.button, agree=True)
    if how.confirm:
        await tab.settle()
        await tab.press(await tab.ready(await tab.find(how.confirm)), agree=True)
    text = ""
    async for _ in polling(tab.site.timeout):
        text = await tab.text()
        is_done, is_rejected = how.success and is_new(how.success, text), [w for w in how.rejected if is_new(w, text)]
        # 保存不成功 holds 成功.
        if is_done and not any(str(how.success) in words for words in is_rejected):
            await tab.settle(tab.site.timeout)
            return ""
        if tab.is_busy:
            continue
        if not tab.requests and not how.confirm and is_new("取消", text) and any(is_new(yes, text) for yes in _YES):
            return f"{tab.name}还在等确认{said_since(prepared.text, text)}。请用 confirm 写上接着要点的按钮。"
        # A page also says 失败 after a time-out, when the site may well have taken it.
        statuses = [status or 0 for request, status in tab.requests.items() if _is_to_site(tab, request)]
        is_turned_down = any(request.method != "GET" for request in tab.requests) and min(statuses, default=0) >= 400
        if (is_rejected or is_turned_down) and all(200 <= status < 500 and status != 408 for status in statuses):
            return f"{tab.name}没有接受{said_since(prepared.text, text)}。"
        tab.check_answers(data_too=True)
        if not how.success:
            if tab.site.password and await asks_to_log_in(tab):
                raise Failure("页面回到了登录页。")
            return ""
    awaited = f"页面上没有出现“{how.success}”" if how.success else "页面没有加载完"
    raise Failure(f"{tab.site.timeout:g} 秒内{awaited}{said_since(prepared.text, text)}。")


def _is_to_site(tab: Tab, request: Request) -> bool:
    return request.resource_type in ("document", *DATA) and tab.is_listed(request)


_COMPLAINT = """button => {
  if (button.type !== "submit" || !button.form || button.form.noValidate || button.formNoValidate) return "";
  const field = button.form.querySelector(":invalid:not(fieldset)");
  const name = field?.labels?.[0]?.innerText.trim() || field?.placeholder || field?.name;
  return field ? `「${name}」${field.validationMessage}` : "";
}"""
