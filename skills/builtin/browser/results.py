"""The reading skills' work, from a site's page to an ordinary table or file."""

from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from skills.builtin.browser import lists, reading
from skills.builtin.browser.screening import check_download
from skills.builtin.browser.settings import PageSettings, site_for
from skills.builtin.browser.tab import Tab
from skills.builtin.browser.visiting import log_in, reach, visit
from skills.builtin.tables import basis, fetching, stored
from skills.builtin.tables.files import read_exports
from skills.builtin.tables.grid import Source
from skills.builtin.tables.source import needed_columns
from skills.context import Context
from skills.errors import Failure, NotDone
from skills.period import Period
from skills.values import Result, Table


@dataclass(frozen=True)
class Query:
    site: str
    name: str
    page: PageSettings
    period: Period | None
    filters: dict[str, str]

    @property
    def wanted(self) -> list[str]:
        return needed_columns(self.page.as_dataset(self.name))


def query(
    ctx: Context,
    site: str,
    page: str | None,
    period: Period | None,
    filters: dict[str, str] | None,
    days_before: int = 0,
) -> Query:
    name, declared = site_for(ctx, site)[2].page(page)
    period = period and Period(period.start - timedelta(days=days_before), period.end)
    return Query(site, name, declared, period, filters or {})


def check_login(ctx: Context, site: str) -> str:
    async def work(tab: Tab) -> str:
        if not tab.site.password:
            await reach(tab, PageSettings())
            return f"{tab.name}能打开。设置里没有写密码，所以没有登录。"
        await log_in(tab, next((tab.site.address(page.url) for page in tab.site.pages.values() if page.url), None))
        return f"已登录{tab.name}。"

    return visit(ctx, site, work)


def extract(ctx: Context, asked: Query, table: str | None, more: str | None) -> Table:
    async def work(tab: Tab) -> list[lists.Sheet]:
        await reading.search(tab, asked.page, asked.period, asked.filters)
        return await lists.extract(tab, asked.page, table, more, ctx.progress)

    part = lists.as_part(visit(ctx, asked.site, work), asked.name, asked.wanted)
    return _table(ctx, asked, Source([part]))


def export(ctx: Context, asked: Query, button: str | None) -> Table:
    path, name = _download(ctx, asked, button)
    return _table(ctx, asked, read_exports({path: name}, None, asked.wanted, None))


def download(ctx: Context, asked: Query, button: str | None) -> Result:
    if asked.period and not asked.page.start:
        hint = "不说时间就可以下载；也可以请管理员给这个页面写上 start 和 end。"
        raise NotDone(f"不知道「{asked.name}」的日期该填在哪里。", code="no_date", hint=hint, passing=False)
    path, name = _download(ctx, asked, button)
    if not asked.page.unmasked:
        check_download(path, name, asked.page.personal)
    file = ctx.save(path, name)
    return Result(text=f"已从{asked.site}下载 {file.name}", files=[file], title=file.name)


def _download(ctx: Context, asked: Query, button: str | None) -> tuple[Path, str]:
    async def work(tab: Tab) -> tuple[Path, str]:
        await reading.search(tab, asked.page, asked.period, asked.filters)
        return await reading.download(tab, asked.page, button, ctx.scratch)

    return visit(ctx, asked.site, work)


def _table(ctx: Context, asked: Query, source: Source) -> Table:
    """The period is applied to the rows again, since a page may have ignored it."""
    used = [f"{name}={value}" for name, value in (asked.page.filters | asked.filters).items() if value]
    source.notes.append(f"来自{asked.site}" + (f"，查询条件：{'，'.join(used)}" if used else ""))
    request = fetching.Request(asked.name, asked.period, None, None)
    config = asked.page.as_dataset(asked.name)
    try:
        return fetching.table_of(ctx, request, config, source)
    except Failure as failure:
        if failure.diagnosis.code != "no_date" or not (asked.page.start and asked.period and asked.period.whole_days):
            raise
    # Totals for the days that the page was asked for, without a date in each row.
    table = fetching.table_of(ctx, replace(request, period=None), config, source)
    return basis.described(table.model_copy(update={"period": asked.period}), stored.scan(ctx, table.data).collect())
