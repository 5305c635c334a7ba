"""The skills that need the `browser` extra. Each one logs in and finds its page by itself."""

from importlib.util import find_spec
from typing import Annotated, Any

from pydantic import Field

from skills.context import Context
from skills.contract import Skill, skill
from skills.period import Period
from skills.values import Method, Receipt, Result, Table

Site = Annotated[str, Field(description="网站")]
Page = Annotated[str | None, Field(description="页面")]
ReadingButton = Annotated[str | None, Field(description="按钮"), Method]
Filters = Annotated[dict[str, str] | None, Field(description="查询条件")]
DaysBefore = Annotated[int, Field(ge=0, le=366, description="往前多取几天")]
Success = Annotated[str | None, Field(description="成功时的提示")]


def offered() -> list[Skill[..., Any]]:
    return [login, extract, export, download, click, fill] if find_spec("playwright") else []


@skill("browser.login", effect="none", needs=["browser"], says=["试试登录{site}", "(试试|测试|检查)能不能登录{site}"])
def login(ctx: Context, site: Site) -> str:
    """试着登录网站"""
    from skills.builtin.browser import results

    return results.check_login(ctx, site)


@skill(
    "browser.extract",
    effect="none",
    needs=["browser"],
    timeout=1800,
    says=["登录{site}(抓取|提取){period}的{page}", "登录{site}(抓取|提取){page}"],
)
def extract(
    ctx: Context,
    site: Site,
    page: Page = None,
    period: Period | None = None,
    filters: Filters = None,
    table: Annotated[str | None, Field(description="表格的标题或其中一列")] = None,
    next: Annotated[str | None, Field(description="翻页按钮"), Method] = None,
    days_before: DaysBefore = 0,
) -> Table:
    """抓取网页上的表格"""
    from skills.builtin.browser import results

    return results.extract(ctx, results.query(ctx, site, page, period, filters, days_before), table, next)


@skill(
    "browser.export",
    effect="none",
    needs=["browser"],
    says=["登录{site}导出{period}的{page}", "登录{site}导出{page}"],
)
def export(
    ctx: Context,
    site: Site,
    page: Page = None,
    period: Period | None = None,
    filters: Filters = None,
    button: ReadingButton = None,
    days_before: DaysBefore = 0,
) -> Table:
    """从网站导出数据"""
    from skills.builtin.browser import results

    return results.export(ctx, results.query(ctx, site, page, period, filters, days_before), button)


@skill(
    "browser.download",
    effect="none",
    needs=["browser"],
    says=["登录{site}下载{period}的{page}", "登录{site}下载{page}"],
)
def download(
    ctx: Context,
    site: Site,
    page: Page = None,
    period: Period | None = None,
    filters: Filters = None,
    button: ReadingButton = None,
) -> Result:
    """从网站下载文件"""
    from skills.builtin.browser import results

    return results.download(ctx, results.query(ctx, site, page, period, filters), button)


@skill(
    "browser.click",
    risk="high",
    needs=["browser"],
    says=["在{site}的{page}(页面|页面上|页面里)点击{button}", "登录{site}点击{button}"],
)
def click(
    ctx: Context,
    site: Site,
    button: Annotated[str, Field(description="按钮")],
    page: Page = None,
    row: Annotated[str | None, Field(description="哪一行")] = None,
    fields: Annotated[dict[str, str] | None, Field(description="先填写")] = None,
    confirm: Annotated[str | None, Field(description="再点")] = None,
    success: Success = None,
) -> Receipt:
    """点网页上的按钮"""
    from skills.builtin.browser import changes, submitting

    return changes.click(ctx, site, page, fields or {}, submitting.Submission(button, confirm, success, [], row))


@skill(
    "browser.fill",
    risk="high",
    needs=["browser"],
    timeout=3600,
    says=["(录入|数据录入|填)到{site}的{page}(表单|页面)[里]", "登录{site}(录入|填写){page}"],
)
def fill(
    ctx: Context,
    table: Annotated[Table, Field(description="表格")],
    site: Site,
    page: Page = None,
    fields: Annotated[dict[str, str] | None, Field(description="每一栏填哪一列")] = None,
    button: Annotated[str | None, Field(description="按钮")] = None,
    success: Success = None,
    start: Annotated[int, Field(ge=1, description="从第几行开始")] = 1,
) -> Receipt:
    """把表格逐行录入网页"""
    from skills.builtin.browser import changes

    return changes.fill(ctx, table, site, page, fields, button, success, start)
