"""The skill that ranks records."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from skills.context import Context
from skills.contract import skill
from skills.errors import Failure
from skills.values import Document, Report

_HEADERS = {"title": "标题", "date": "日期", "summary": "摘要", "url": "链接"}


@skill("report.rank", effect="none")
def rank(
    ctx: Context,
    by: Annotated[str, Field(description="按哪一列")],
    rows: Annotated[list[dict[str, JsonValue]] | None, Field(description="记录")] = None,
    document: Document | None = None,
    columns: Annotated[list[str] | None, Field(description="列的顺序")] = None,
    title: Annotated[str, Field(description="标题")] = "",
    top: Annotated[int, Field(ge=1, description="正文里列几条")] = 10,
    order: Literal["desc", "asc"] = "desc",
    note: Annotated[str, Field(description="附注")] = "",
) -> Report:
    """做排行榜
    给 rows 或订阅源的文章排名次，做成表格，并在正文里列出前几名。"""
    from skills.builtin.ranking import board

    if rows is None:
        if document is None:
            raise Failure("没有给要排名的记录。", code="invalid_params")
        rows = [{_HEADERS.get(key, key): value for key, value in each.items()} for each in document.items]
    report = board.build(ctx, rows, by, columns or [], title or f"{by}排行", top, note, descending=order == "desc")
    return report.model_copy(update={"caution": document.caution}) if document else report
