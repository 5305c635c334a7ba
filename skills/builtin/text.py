"""Judging, summarising and writing text."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from skills.builtin.prose.asking import PIECE, NoAnswer, asker
from skills.builtin.prose.extracts import extract, shortened
from skills.builtin.prose.keywords import ABSENT, Finding, Keywords, label_of, words_in, yes_or_no
from skills.context import Context
from skills.contract import skill
from skills.errors import Failure
from skills.values import Document, Result

MAX_CHARACTERS = 300_000

Text = Annotated[str | None, Field(description="文字")]


class Judgement(Result):
    verdict: bool | str
    """Yes or no, or one of the labels."""
    confidence: float
    reason: str
    method: Literal["llm", "keywords"]


class _Opinion(BaseModel):
    verdict: bool
    confidence: float = Field(ge=0, le=1)
    reason: str = ""


@skill("text.judge", effect="none", needs=["llm"], timeout=180)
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
    said = f"{answer}（把握 {confidence:.0%}）。{reason}"
    return Judgement(text=said, verdict=verdict, confidence=confidence, reason=reason, method=method)


async def _opinion(ctx: Context, material: str, question: str, labels: list[str], words: list[str]) -> Finding:
    is_long = len(material) > PIECE
    verdicts: Any = Literal.__getitem__(tuple(labels)) if labels else bool
    form = f'{{"verdict": {"类别中的一个" if labels else "true 或 false"}, "confidence": 0 到 1, "reason": "一句理由"}}'
    async with asker(ctx) as llm:
        shown = extract(material, PIECE, wanted=[*words, *words_in(question)]) if is_long else material
        opinion = await llm.ask(
            "根据材料回答问题。材料不足以判断时，confidence 要低。",
            form,
            {"问题": question, **({"类别": labels} if labels else {}), "材料": shown},
            create_model("Opinion", __base__=_Opinion, verdict=(verdicts, ...)),
        )
    reason = shortened(" ".join(opinion.reason.split()), 200)
    if is_long:
        return Finding(opinion.verdict, min(opinion.confidence, ABSENT), f"{reason}（原文很长，只看了节选）")
    return Finding(opinion.verdict, opinion.confidence, reason)


def _material(text: str | None, document: Document | None) -> str:
    if text is None and document is None:
        raise Failure("没有给要处理的文字。", code="invalid_params")
    material = text if text is not None else f"{document.title}\n{document.text}" if document else ""
    if len(material) > MAX_CHARACTERS:
        raise Failure(f"文字太长了：有 {len(material):,} 个字，最多 {MAX_CHARACTERS:,} 个。", code="too_large")
    return material.strip()
