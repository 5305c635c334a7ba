"""Loose ways to carry on from a request, put into the plain words that the grammar reads."""

import re
from collections.abc import Callable

from nlu import facts as slots
from nlu.dialogue.context import Context
from nlu.dialogue.datasets import datasets_in
from nlu.dialogue.followups import sold_in
from nlu.facts import ASIDE, TEXT, Fact, about, of
from nlu.grammar.classes import EFFECT, PERSON
from nlu.grammar.hearing import Heard
from nlu.grammar.patterns import Phrase, said
from nlu.scene import Scene
from nlu.words.cleaning import clean
from nlu.words.tagging import Token

MAX_LENGTH = 100
MAX_LOOK = 25

_DATA = (*slots.SOURCES, slots.MEASURE)
_PAUSE = "[，,。；; ]+"
_HAS_A_TEXT = re.compile('提醒|[：:“"]|通知|告诉|说')
_ALWAYS = (
    (f"^早{_PAUSE}(?=.)", ""),
    ("(?:(?<![发送交转])给|(?<=帮我)|(?=整个报?表格?出来))整个(?=报?表)", "做个"),
    ("([、和跟][^，,、]{2,6})[，,]?[这那](?:[两三四五几]个人|[两三四五几]位|[俩仨]人?)(?=都|各)", r"\1"),
    ("(哪个[^，,]{1,6}?卖得)(好|多|差|少)(?=[？?啊呀呢。]*$)", r"\1最\2"),
    ("^(每.+)[，,]从?((?:下+个?[周月]|[明后]天)[^，,]{0,3}?)(?:开始|起)吧?$", r"从\2起\1"),
    ("(?<=卖)[得的](?:怎么样|咋样|如何)(?=.*比)", "了多少"),
    ("(?<![前近去这那后第])(?:[四4]个(季度)|(?:十二|12)个(月))(?:分别|各自?)(?:是|有)?(?:多少|看看?)?", r"按\1\2看"),
)
# Each holds only if the request at hand has something in the slots beside it.
_PLAINLY = (
    ((slots.WHERE,), "(?:另外|剩下|其余|其他)的?那?[两二三四五几俩仨]个?(?![月周天])", "其他"),
    ((slots.BY,), "^那?再?(?:细化?|展开|下钻|往下[拆分钻]|细[分拆])(?:一下)?到", "再加上"),
    ((slots.BY,), "^(?:每个|各).{1,6}?(?:下面|里面?|下)再(?:[分拆]|按)+(?:一下)?", "再加上"),
    (
        (slots.TO,),
        f"^(?:(?:地址|邮箱|收件人|名字)[写打填给弄]错|发错人?)了?{_PAUSE}(?:应该)?是?发?[给到]?",
        "不对，发给",
    ),
    ((slots.TO,), "^收件人里?(?:再|也)?加上?一?个?", "也发给"),
    (slots.RECIPIENTS, f"^(?:不用批了{_PAUSE})?(?:撤[回销]申请|把?申请撤[回销]?了?)吧?$|^不用批了$", "取消"),
    (_DATA, "^(?:帮我)?(?:核?对|比对)(?:一下)?(?:这[个份张]表?|它)[和跟与]([^，,。]+)", r"跟\1对一下"),
    (
        (slots.Slot(slots.RECONCILE),),
        "^把?(.{2,8}?的).{0,4}?[去剔拿]掉[，,]?(?:再|重新)核?对(?:一[下次遍])?吧?$",
        r"不要\1",
    ),
    (_DATA, "(?<=群)[，,]让(?:大家|他们)(?:会前)?先?(?:看[看下]?|过目|了解|知道)(?:一下)?$", ""),
    (_DATA, "^都?列出来?(?:给?我)?(?:看[看下]?|一下)?吧?$", "看明细"),
    ((slots.TO, slots.GROUP), "^[那先就]*(?:别|不用|不要|不必)再?重?试了(?:[，,]我[^，,]*)?$", "取消"),
    (_DATA, "^(?:主要)?是?(哪个.{1,6}?)[带拉](?:起来|上去|动)的[？?]?$", r"\1涨得最多"),
    (_DATA, "(?:看[看下])?是(哪个.{1,6}?)的(?:问题|原因)[？?]?$", r"看看\1"),
    ((slots.TIME,), "^只(?:要|在)?工作日(?:发|提醒)?吧?$", "改成每个工作日"),
    ((slots.TIME,), "^(周末|周六日|双休日?|节假日)就?(?:算了|免了|不[必用要]了)吧?$", r"\1除外"),
    ((slots.PERIOD,), "^再?往前(?:推|挪|倒)一(个月|周|天|年|个季度)", r"前一\1"),
    (
        (slots.PERIOD,),
        "^(?:时间|范围)?(?:拉长|放宽|扩大?)到(?=[半一两二三四五六七八九十\\d]+个?[天周月年])",
        "换成最近",
    ),
    ((slots.PERIOD,), "^([^，,]{2,6})是不是(?:[掉跌降涨少多]|下[降滑]|上涨)了[？?]?$", r"\1涨了还是跌了"),
    ((slots.Slot(slots.RECONCILE),), "^把?(?:没对上|对不上|有差异)的(?:那些|那几笔)?(?=发给?我)", "把这个"),
    (_DATA, "之?前(?=先(?:给|让)我)", "，"),
)
_WONDERS = re.compile("(?:[怎咋]么?样|如何|[够好行多高]吗|[够好多高]不[够好多高]|还可以[吗吧])[ ?啊呀呢了]*$")
_ALERT = re.compile(
    r"(?:以后|往后)?(?:要是|如果)?(?P<rows>[^，,]{2,6}?(?=哪天))?(?:哪天)?(?:要是|如果)?"
    r"(?P<test>(?:[低高少]于|超过|不到|跌破)[\d.一二两三四五六七八九十百千万]+)(?:的时候|的话|了)?"
    "[，,就也]*(?:通知我|提醒我|告诉我|跟我说|(?P<room>在[^，,]{0,6}群)里?(?:说|吱|喊|提醒|通知))(?:一[声下])?吧?"
)
_EACH_ONES = re.compile(
    "^([^每发点]{0,8})每个?([天周月]|季度)的?(?:呢|(?:数据?|情况)呢?(?:给?我)?(?:看[看下]?|一下)*)[？?。]*$"
)
_THE_TWO = re.compile("^这?[两俩]个?(?:月|周|季度)相?差了?多少[？?。]*$")
_EACH_MONTH = re.compile(r"^[^，,按：:]*\d月份?[和跟与、]?\d{1,2}月[^，,按：:]*(?:分别|各自?)[是有]?多少[？?。]*$")
_REMARK = "怎么|为什么|为啥|咋|这么|那么|太|有点|好像|不太|不错|[掉跌涨降]"
_NOTE = re.compile(
    f"{_PAUSE}(?:顺便|再|并且?|另外)?(?:(?P<attached>附上?一?句话?|附言|备注|注明|说明(?![天早晚年])|带一?句话?|加一?句话?|提一句)"
    "|就说|(?:跟|和)[他她]们?说|告诉[他她]们?)(?:一下|一声|下(?![周个午]))?[，,：: ]*(?P<text>.+?)[。 ]*$"
)


def rephrased(text: str, context: Context, tag: Callable[[str], list[Token]]) -> str:
    """The words of a reminder, a post or an answer are never touched."""
    if len(text) > MAX_LENGTH:
        return text
    if (found := _ALERT.fullmatch(text)) and (figure := _figure_at_hand(context, tag(found["rows"] or ""))):
        return f"如果{figure}{found['test']}就{found['room'] + '里说一声' if found['room'] else '提醒我'}"
    if not _HAS_A_TEXT.search(text):
        for loose, plain in _ALWAYS:
            text = re.sub(loose, plain, text)
    if _EACH_MONTH.search(text):
        text = f"{text.rstrip('？?。')}，按月汇总"
    if not context.facts or context.gap or _HAS_A_TEXT.search(text):
        return text
    for needed, loose, plain in _PLAINLY:
        if of(context.facts, *needed):
            text = re.sub(loose, plain, text)
    if of(context.facts, *_DATA) and not of(context.facts, slots.TIME):
        text = _EACH_ONES.sub(r"\1按\2看", text)
    if len(of(context.facts, slots.PERIOD)) == 1 and not of(context.facts, slots.PER):
        text = _THE_TWO.sub("环比呢", text)
    return _with_topic(text, tag) if of(context.facts, *_DATA) else text


def _figure_at_hand(context: Context, rows: list[Token]) -> str:
    """`rows` are values that the message names itself."""
    names = [fact.options[0][1] for fact in of(context.facts, slots.MEASURE) if fact.options] or datasets_in(
        context.facts
    )
    filters = [fact for fact in of(context.facts, slots.WHERE) if fact.options]
    if rows:
        return f"{said(rows)}的{names[0]}" if len(names) == 1 and all(each.has("value") for each in rows) else ""
    if len(names) != 1 or any(fact.mode == "drop" for fact in filters):
        return ""
    return "".join(f"{fact.options[0][2]}的" for fact in filters) + names[0]


def _with_topic(text: str, tag: Callable[[str], list[Token]]) -> str:
    """华北怎么这么低，按渠道看看 is about 华北."""
    remark, *rest = re.split("[，,。？?！!]+", text, maxsplit=1)
    found = Phrase(tag(remark)).find("^ (value and?)+") if any(rest) else None
    if not found or not re.search(_REMARK, remark):
        return text
    order = Phrase(tag(rest[0]))
    if not order.has("by/each/which dimension | per/detail") or order.has("except/dont/others/send/hand/dataset"):
        return text
    is_named_again = any(each.said in rest[0] for each in found.tokens if each.has("value"))
    return rest[0] if is_named_again else f"只看{said(found.tokens)}，{rest[0]}"


def as_a_look(text: str, tokens: list[Token], scene: Scene) -> str | None:
    """昨天卖得怎么样 and 茶具库存还够吗, as an order to show those figures. It is for words that are no request."""
    phrase = Phrase(tokens)
    if (
        len(text) > MAX_LOOK
        or not _WONDERS.search(clean(text))
        or phrase.has(f"{EFFECT}/{PERSON}/dont/foreign/who/asks")
    ):
        return None
    names = [token.said for token in phrase.tokens if token.has("dataset", "measure") and not token.guessed]
    names = names or sold_in(tokens, scene)[:1]
    rows = [token.said for token in phrase.tokens if token.has("time", "value") and not token.has("dataset", "measure")]
    return f"看下{''.join(rows)}的{''.join(names)}" if names and rows else None


def without_note(text: str, context: Context, hear: Callable[[str], Heard]) -> tuple[str, list[Fact]]:
    """发给李总，备注一下是初稿 sends the result with those words, and neither of the two alone."""
    if not (found := _NOTE.search(text)):
        return text, []
    heard = hear(text[: found.start()])
    if not of(heard.facts, slots.TO, slots.GROUP) or of(heard.facts, TEXT) or about(heard.facts, slots.REMIND):
        return text, []
    is_named = of(heard.facts, *_DATA)
    if not is_named and not of(context.facts, *_DATA):
        return text, []
    is_sure = is_named or found["attached"] or heard.phrase.has("that/report/data")
    if not is_sure and heard.phrase.has("mail/message"):
        return text, []  # 发邮件给李总，就说明天开会 is a mail of its own.
    facts = [Fact(slot=TEXT, options=(found["text"],), words=found["text"])]
    if not is_sure or re.search("[，,；;]", found["text"]):
        facts.append(Fact(slot=ASIDE, doubt="我把后半句当成了随结果一起发的话"))
    return text[: found.start()], facts
