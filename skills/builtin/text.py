"""Judging, summarising and writing text."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from skills.builtin.prose import condensing
from skills.builtin.prose.asking import PIECE, NoAnswer, asker
from skills.builtin.prose.extracts import extract, shortened
from skills.builtin.prose.keywords import ABSENT, Finding, Keywords, label_of, words_in, yes_or_no
from skills.context import Context
from skills.contract import skill
from skills.errors import Failure
from skills.llm import MASK
from skills.values import Document, Draft, Result

MAX_CHARACTERS = 300_000
MAX_LISTED = 10

Text = Annotated[str | None, Field(description="文字")]


class Judgement(Result):
    verdict: bool | str
    """Yes or no, or one of the labels."""
    confidence: float
    reason: str
    method: Literal["llm", "keywords"]
    url: str = ""
    """The document's."""


class Digest(Document):
    summary: str
    """Without the title, and without the note on how it was made."""
    method: Literal["llm", "extract"]


class _Writing(BaseModel, str_strip_whitespace=True):
    title: str = ""
    text: str = Field(min_length=1)


class _Opinion(BaseModel):
    verdict: bool
    confidence: float = Field(ge=0, le=1)
    reason: str = ""


@skill("text.judge", effect="none", needs=["llm"], says=["判断[一下]{document}是不是{question}"])
async def judge(
    ctx: Context,
    question: Annotated[str, Field(min_length=1, description="问题")],
    text: Text = None,
    document: Document | None = None,
    labels: Annotated[list[str] | None, Field(description="类别")] = None,
    keywords: Annotated[Keywords | None, Field(description="关键词")] = None,
) -> Judgement:
    """判断一段文字
    回答是或否；给了 labels 就从中选一个。keywords 在没有大模型时用。"""
    material = _material(text, document)
    if isinstance(keywords, dict):
        labels = labels or list(keywords)
        if unknown := keywords.keys() - set(labels):
            raise Failure(f"keywords 里的「{unknown.pop()}」不在 labels 里。", code="invalid_params")
    elif labels and keywords:
        raise Failure("有 labels 时，keywords 要按类别写，比如 {投诉: [退款, 差评]}。", code="invalid_params")
    by_label = keywords if isinstance(keywords, dict) else {}
    words = [word for each in by_label.values() for word in each] or list(keywords or ())
    method: Literal["llm", "keywords"] = "llm"
    try:
        verdict, confidence, reason = await _opinion(ctx, material, question, labels or [], words)
    except NoAnswer as why:
        found = label_of(material, labels, by_label) if labels else yes_or_no(material, question, words)
        method, verdict, confidence = "keywords", found.verdict, found.confidence
        reason = f"{why}，只按关键词判断：{found.reason}"
    answer = verdict if isinstance(verdict, str) else "是" if verdict else "否"
    url = document.url if document else ""
    said = f"{answer}（把握 {confidence:.0%}）。{reason}" if confidence else f"判断不了。{reason}"
    doubt = "" if confidence else said
    return Judgement(
        text=said, caution=doubt, verdict=verdict, confidence=confidence, reason=reason, method=method, url=url
    )


async def _opinion(ctx: Context, material: str, question: str, labels: list[str], words: list[str]) -> Finding:
    is_long = len(material) > PIECE
    verdicts: Any = Literal.__getitem__(tuple(labels)) if labels else bool
    form = f'{{"verdict": {"类别中的一个" if labels else "true 或 false"}, "confidence": 0 到 1, "reason": "一句理由"}}'
    async with asker(ctx) as llm:
        shown = extract(material, PIECE, wanted=[*words, *words_in(question)]) if is_long else material
        opinion = await llm.ask(
            "根据材料回答问题；问题只是一个话题或说法时，判断材料讲的是不是它。材料不足以判断时，confidence 要低。",
            form,
            {"问题": question, **({"类别": labels} if labels else {}), "材料": shown},
            create_model("Opinion", __base__=_Opinion, verdict=(verdicts, ...)),
        )
    reason = shortened(" ".join(opinion.reason.split()), 200)
    if is_long:
        return Finding(opinion.verdict, min(opinion.confidence, ABSENT), f"{reason}（原文很长，只看了节选）")
    return Finding(opinion.verdict, opinion.confidence, reason)


@skill("text.summarize", effect="none", needs=["llm"])
async def summarize(
    ctx: Context,
    document: Document | None = None,
    text: Text = None,
    length: Annotated[int, Field(ge=20, le=3000, description="字数")] = 300,
    focus: Annotated[str, Field(description="侧重")] = "",
) -> Digest:
    """写摘要"""
    material = _material(text, document)
    source = document if document and text is None else Document(text=material)
    about = source.model_dump(include={"title", "url", "date", "caution"})
    if source.text.strip() in ("", source.title):  # Such as a feed without news.
        return Digest(text=source.text or "没有可以总结的内容。", summary="", method="extract", **about)
    method: Literal["llm", "extract"] = "llm"
    basis = f"以上是大模型根据{'各篇的标题和简介' if source.items else '原文'}写的"
    try:
        async with asker(ctx) as llm:
            summary = await condensing.summary(llm, material, length, focus)
    except NoAnswer as why:
        summary = _headlines(source) if source.items else extract(source.text, length, source.title, words_in(focus))
        method, basis = "extract", f"{why}，以上是从原文摘录的"
    said = "\n".join(filter(None, [source.title, summary, f"（{basis}。）", source.url]))
    return Digest(text=said, summary=summary, method=method, **about)


def _headlines(feed: Document) -> str:
    lines = []
    for number, each in enumerate(feed.items[:MAX_LISTED], 1):
        gist = extract(str(each.get("summary", "")), 80)
        lines += [f"{number}. {each.get('title', '')}{'：' if gist else ''}{gist}", str(each.get("url", ""))]
    more = len(feed.items) - MAX_LISTED
    return "\n".join(filter(None, [*lines, f"另外还有 {more} 篇。" if more > 0 else ""]))


@skill("text.write", effect="none", needs=["llm"], says=["(起草|草拟|撰写)[一份|一篇|一段|一封]{request}"])
async def write(
    ctx: Context,
    request: Annotated[str, Field(min_length=1, max_length=PIECE, description="要写什么")],
    content: list[Result] | None = None,
    text: Annotated[str, Field(description="参考材料")] = "",
) -> Draft:
    """起草文字
    按 request 写一段文字，可以参考前面步骤的结果。"""
    material = _material("\n\n".join([text, *(each.text for each in content or ())]), None)
    try:
        async with asker(ctx) as llm:
            written = await llm.ask(
                "按「要求」写一段纯文本，没有另外说明就用简体中文。不要编造要求和材料里没有的事实、数字和日期。",
                '{"title": "标题", "text": "正文"}',
                {"要求": request, "材料": await condensing.condensed(llm, material, request)},
                _Writing,
            )
    except NoAnswer as why:
        hint = "可以稍后再试。" if why.passing else "请管理员看看 zhaoban.toml 里的 [llm]。"
        raise Failure(f"起草文字要用大模型，但{why}。", code="no_llm", hint=hint, passing=why.passing) from None
    doubts = [each.caution for each in content or ()]
    doubts.append("电话、证件号或地址没有交给大模型，文中是打了码的。" if MASK in written.text else "")
    title = shortened(" ".join(written.title.split()), 100)
    return Draft(text=written.text, title=title, caution="".join(dict.fromkeys(doubts)))


def _material(text: str | None, document: Document | None) -> str:
    if text is not None:
        material = text
    elif document is not None:
        entries = [
            f"{each.get('date', '')} {each.get('title', '')}：{each.get('summary', '')}" for each in document.items
        ]
        material = "\n".join([document.title, *(entries or [document.text])])
    else:
        raise Failure("没有给要处理的文字。", code="invalid_params")
    if len(material) > MAX_CHARACTERS:
        raise Failure(f"文字太长了：有 {len(material):,} 个字，最多 {MAX_CHARACTERS:,} 个。", code="too_large")
    return material.strip()
