"""The work of the skills that change something on a site."""

from dataclasses import replace

from skills.builtin.browser import entries
from skills.builtin.browser.naming import plain
from skills.builtin.browser.settings import site_for
from skills.builtin.browser.submitting import Submission, prepare, submit
from skills.builtin.browser.tab import Tab
from skills.builtin.browser.visiting import visit
from skills.context import Context
from skills.errors import PARTLY_DONE, Failure, NotDone
from skills.values import Receipt, Table


def click(ctx: Context, site: str, page: str | None, fields: dict[str, str], how: Submission) -> Receipt:
    name, declared = site_for(ctx, site)[2].page(page)
    how = replace(how, rejected=declared.rejected)
    if plain(how.button) in map(plain, declared.submit.split("|")):
        how = replace(how, confirm=how.confirm or declared.confirm, success=how.success or declared.success)

    async def work(tab: Tab) -> Receipt:
        await submit(tab, await prepare(tab, declared, fields, how), how)
        where = f"「{how.row}」那一行" if how.row else ""
        seen = f"，页面显示“{how.success}”" if how.success else ""
        return Receipt(text=f"已在{tab.name}的「{name}」里点了{where}「{how.button}」{seen}。")

    return visit(ctx, site, work)


def fill(
    ctx: Context,
    table: Table,
    site: str,
    page: str | None,
    fields: dict[str, str] | None,
    button: str | None,
    success: str | None,
    start: int,
) -> Receipt:
    tally = entries.resumed(ctx, table)
    try:
        name, form = site_for(ctx, site)[2].page(page)
        how = Submission(button or form.submit, form.confirm, success or form.success, form.rejected)
        if not how.success:
            hint = '请管理员给这个页面写上 success = "保存成功" 这样的提示语。'
            raise NotDone(f"不知道「{name}」怎样才算录入成功。", code="not_configured", hint=hint, passing=False)
        if start > table.rows:
            raise NotDone(f"这张表只有 {table.rows} 行。", code="invalid_params", passing=False)
        rows = entries.rows_of(ctx, table, fields or form.fields)
        return visit(ctx, site, lambda tab: entries.enter_rows(ctx, tab, form, how, rows, tally, start))
    except NotDone as failure:
        if not tally.entered and not tally.unsure:
            raise
        # This try did nothing, but an earlier one did.
        told = failure.diagnosis
        raise Failure(told.message + tally.spelled(table.rows), code=PARTLY_DONE, hint=told.hint) from None
