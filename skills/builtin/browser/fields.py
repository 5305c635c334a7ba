"""Puts a value into a field of any kind, and checks that it went in whole."""

from contextlib import suppress
from decimal import Decimal, InvalidOperation

from playwright.async_api import ElementHandle, Error

from skills.builtin.browser.naming import FILLED, Control, plain
from skills.builtin.browser.tab import Tab, shown
from skills.builtin.tables.wording import listed, short
from skills.errors import Failure, NotDone

_TRUTH = dict.fromkeys(("是", "1", "true", "yes", "y", "√", "✓"), True) | dict.fromkeys(
    ("否", "0", "false", "no", "n", "×"), False
)
_IS_TICKED = "el => el.checked ?? el.ariaChecked === 'true'"
_IN_RANGE = "el => el.closest('.el-range-editor, .ant-picker-range') !== null"
# A list or a calendar stays open, over other controls, until the mouse is pressed elsewhere.
_LEAVE = """el => {
  if (el.matches(".el-range-input:first-of-type, [date-range=start]")) return false;
  el.blur();
  if (!el.closest("[class*=select], [class*=picker], [class*=date-editor]")) return false;
  for (const type of ["mousedown", "mouseup"]) document.body.dispatchEvent(new MouseEvent(type, { bubbles: true }));
  return true;
}"""


async def enter_all(tab: Tab, values: dict[str, str]) -> None:
    """A page may take a text back later: a calendar when it closes, or a field when another one changes."""
    typed = {name: await enter(tab, name, value) for name, value in values.items()}
    for name, field in typed.items():
        with suppress(Error):  # The page has been drawn anew.
            if field and not await _holds(tab, field, values[name]):
                raise _unfit(name, f"「{short(values[name])}」", "页面又把它改掉了")


async def enter(tab: Tab, name: str, value: str, *, is_secret: bool = False) -> ElementHandle | None:
    """Gives the field if the value was typed."""
    found = await tab.find(name, FILLED)
    control, element, what = found.control, await tab.element(found), "密码" if is_secret else f"「{short(value)}」"
    tab.mark()
    try:
        if control.kind == "select":
            await element.select_option(index=_option(control, name, value))
        elif control.kind in ("radio", "checkbox"):
            element = await tab.element(found, _option(control, name, value) if control.kind == "radio" else 0)
            wanted = control.kind == "radio" or _TRUTH.get(plain(value))
            if wanted is None:
                raise _unfit(name, what, "它只能是“是”或“否”")
            if not await tab.soon(_tick(element, wanted)):
                raise _unfit(name, what, "它不能改")
        elif control.kind == "picker":
            await _pick(tab, element, value)
        elif not await _type(tab, element, value):
            raise _unfit(name, what, "页面把它截短或改掉了")
    except Error:
        # Playwright's message repeats the value.
        raise _unfit(name, what, "格式不对，或者这一栏不能改") from None
    # One field may load the choices of the next.
    if control.kind != "text" or tab.requests:
        await tab.settle()
    return element if control.kind == "text" else None


async def _tick(field: ElementHandle, wanted: bool) -> bool:
    if await field.evaluate(_IS_TICKED) != wanted:
        await field.evaluate("el => el.click()")  # A styled tick hides its input from the mouse.
    return bool(await field.evaluate(_IS_TICKED) == wanted)


async def _type(tab: Tab, field: ElementHandle, value: str) -> bool:
    """Whether the field has kept it."""
    await field.fill(await _spelled(tab, field, value))
    if await tab.soon(field.evaluate(_IN_RANGE)):
        await field.press("Tab")  # Half of a range would be dropped on leaving.
    if await tab.soon(field.evaluate(_LEAVE)):
        await tab.settle()
    return await _holds(tab, field, value)


async def _spelled(tab: Tab, field: ElementHandle, value: str) -> str:
    is_moment = await tab.soon(field.get_attribute("type")) == "datetime-local"
    return value.replace(" ", "T").removesuffix(":00" if value.count(":") == 2 else "") if is_moment else value


async def _holds(tab: Tab, field: ElementHandle, value: str) -> bool:
    return _is_same(await tab.soon(field.input_value()), await _spelled(tab, field, value))


async def _pick(tab: Tab, field: ElementHandle, value: str) -> None:
    # Ant Design draws the present choice over the field.
    box = (await tab.soon(field.evaluate_handle("el => el.closest('.ant-select') ?? el"))).as_element()
    await (box or field).click()
    await tab.settle()
    if not await tab.look(value, ["option"]) and await tab.soon(field.is_editable()):
        await field.fill(value)
    option = await tab.ready(await tab.find(value, ["option"]))
    await option.click()
    await tab.soon(field.evaluate(_LEAVE))
    # While it fades, it would be taken for the next list's option of the same name.
    with suppress(Error):
        await option.wait_for_element_state("hidden", timeout=2000)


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
