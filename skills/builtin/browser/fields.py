"""Puts a value into a field of any kind, and checks that it went in whole."""

from decimal import Decimal, InvalidOperation

from playwright.async_api import Error

from skills.builtin.browser.naming import FILLED, Control, plain
from skills.builtin.browser.tab import Tab, shown
from skills.builtin.tables.wording import listed, short
from skills.errors import Failure, NotDone

_TRUTH = dict.fromkeys(("是", "1", "true", "yes", "y", "√", "✓"), True) | dict.fromkeys(
    ("否", "0", "false", "no", "n", "×"), False
)


async def enter(tab: Tab, name: str, value: str, *, is_secret: bool = False) -> None:
    found = await tab.find(name, FILLED)
    control, element, what = found.control, await found.element(), "密码" if is_secret else f"「{short(value)}」"
    tab.mark()
    try:
        if control.kind == "select":
            await element.select_option(index=_option(control, name, value))
        elif control.kind in ("radio", "checkbox"):
            element = await found.element(_option(control, name, value) if control.kind == "radio" else 0)
            wanted = control.kind == "radio" or _TRUTH.get(plain(value))
            if wanted is None:
                raise _unfit(name, what, "它只能是“是”或“否”")
            # A styled tick hides its input, so the click is made from the page.
            is_ticked = await tab.soon(
                element.evaluate("(el, on) => (el.checked !== on && el.click(), el.checked)", wanted)
            )
            if is_ticked != wanted:
                raise _unfit(name, what, "它不能改")
        elif control.kind == "picker":
            await element.click()
            await (await tab.ready(await tab.find(value, ["option"]))).click()
        else:
            is_moment = await element.get_attribute("type") == "datetime-local"
            typed = value.replace(" ", "T").removesuffix(":00" if value.count(":") == 2 else "") if is_moment else value
            await element.fill(typed)
            await tab.soon(element.evaluate("el => el.blur()"))
            if not _is_same(await element.input_value(), typed):
                raise _unfit(name, what, "页面把它截短或改掉了")
    except Error:
        # Playwright's message repeats the value.
        raise _unfit(name, what, "格式不对，或者这一栏不能改") from None
    # One field may load the choices of the next.
    if control.kind != "text" or tab.requests:
        await tab.settle()


def _option(control: Control, name: str, value: str) -> int:
    found = [at for at, option in enumerate(control.options) if plain(option) == plain(value)]
    if len(found) != 1:
        raise _unfit(name, f"「{short(value)}」", f"可以选的是：{listed(control.options, 20)}")
    return found[0]


def _unfit(name: str, what: str, why: str) -> Failure:
    return NotDone(f"{what}填不进「{shown(name)}」，{why}。", code="unfit_value", passing=False)


def _is_same(held: str, typed: str) -> bool:
    """A page may space a card number, or show 1200 as 1,200.00."""
    held, typed = ("".join(each.split()).replace(",", "").casefold() for each in (held, typed))
    try:
        return held == typed or ("." in held + typed and Decimal(held) == Decimal(typed))
    except InvalidOperation:
        return False
