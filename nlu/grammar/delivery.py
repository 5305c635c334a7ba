"""Who gets something, and who is to do the work."""

from collections.abc import Iterator
from itertools import zip_longest

from nlu.facts import (
    ASIDE,
    CC,
    EMPLOYEE,
    GROUP,
    HOLD,
    MAIL,
    MENTION,
    NODE,
    PERSON,
    REMIND,
    ROOM,
    SUBJECT,
    TEXT,
    TO,
    WHO,
    Fact,
    Slot,
)
from nlu.grammar import classes
from nlu.grammar.classes import PLACE, THING
from nlu.grammar.naming import doubt_of, named, wanted
from nlu.grammar.patterns import Match, Phrase, said
from nlu.scene import Scene
from nlu.words.dictionary import dictionary
from nlu.words.tagging import Token, is_person

ME, EVERYONE = "我", "大家"
SOMEONE = "他"
"""Stands for whoever was mentioned before."""

_KNOWN = f"{classes.PERSON}/{PLACE}/we"
_ONLY_A_NAME = f"{_KNOWN}&!dataset/value/measure/dimension"
_PART = "unknown/stranger/value/contact/dataset/dimension/number/unit/foreign"
_ROOM = "!to/and/at/send/hand/that/de/ba/used/room/here/we/me{1,3} room"
_TAIL = "room? (de? mailbox/folk)?"
# A name with what clings to it. Anything more than one known word is a name that we do not know.
_NAME = (
    f"(that? ({_ROOM} | value/unknown group | value&!contact de stranger"
    f" | (contact de)? {_KNOWN} (de? unknown)? | {_PART} unknown{{0,3}}) {_TAIL})"
)
_LIST = f"(?P<names> {_NAME} (and+ to? {_NAME} | {_ONLY_A_NAME} {_TAIL}){{0,50}})"
_KNOWN_LIST = f"(?P<names> {_KNOWN} {_TAIL} (and+ {_KNOWN} {_TAIL} | {_ONLY_A_NAME} {_TAIL}){{0,50}})"
_MAY_RECEIVE = f"(^ then? | assign) {_KNOWN_LIST} also (?= fetch/wants $)"
_AUDIENCE = "(assign/to everyone/we/them/stranger | verb everyone/we)"
_SEND = "send/hand/mail"
# 发市场部的报销 and 发销售报表 name data, though 市场部 and 销售 may be contacts too.
_NO_DATA = f"(?! {THING} (de | time | {THING}))"


def staff(phrase: Phrase, scene: Scene) -> Iterator[Fact]:
    for found in phrase.take("assign/via/at? (?P<name> unknown/number{1,4}) (?P<kind> machine) up? de?"):
        yield _node(said(found["name"]), said(found["kind"]), scene)
    for found in phrase.take("(assign/via | hand? to)? (?P<name> employee) task?"):
        yield named(EMPLOYEE, found["name"][0], "employee", mode="add")
    for found in phrase.take("assign/via (?P<name> !robot/ba/used{1,2} robot)"):
        yield Fact(slot=EMPLOYEE, words=said(found["name"]), mode="add")
    phrase.take("robot")


def _node(name: str, kind: str, scene: Scene) -> Fact:
    nodes = tuple(node for node in scene.speaker.nodes if node.lower() in (name.lower(), (name + kind).lower()))
    return Fact(slot=NODE, options=nodes if scene.speaker.nodes else (name,), words=name + kind, mode="add")


def participles(phrase: Phrase) -> Iterator[Fact]:
    """发给财务的报表 and 发给绿源的货 say which ones, and send nothing."""
    phrase.take(f"{_SEND} guo? to? (?= value&!contact (and? value)* de (?! stranger))")
    for found in phrase.take(f"{_SEND} guo? to? {_KNOWN_LIST} de (?= {THING}&!contact | that | also | $)"):
        yield Fact(slot=ASIDE, doubt=f"我没有去核对是不是“{said(found.tokens)}”那份")


def reminders(phrase: Phrase, scene: Scene) -> Iterator[Fact]:
    if not phrase.has("remind"):
        return
    for found in phrase.take(f"(to {_LIST})? create/make? (?P<verb> remind) (?= !{_KNOWN} | $)") + phrase.take(
        f"(?P<verb> remind) {_LIST}"
    ):
        yield wanted(REMIND, found["verb"][0])
        who = list(_recipients(found, WHO, scene))
        if who[1:] and who[0].options == (ME,):
            who[1] = who[1].but(doubt=f"不确定是否也要提醒{who[1].words}")
        yield from who


def texts(phrase: Phrase) -> Iterator[Fact]:
    for found in phrase.take("(?P<kind> subject)? is? (?P<text> text)"):
        words = said(found["text"])
        yield Fact(slot=SUBJECT if found["kind"] else TEXT, options=(words,), words=words)


def deliveries(phrase: Phrase, scene: Scene) -> Iterator[Fact]:
    for token in phrase.take_words("preview"):
        yield Fact(slot=HOLD, words=token.said)
    if not phrase.has(f"{_SEND}/cc/to/addressee/tell/{_KNOWN}"):
        return
    for found in phrase.take("^ time? (?P<name> contact) (?= wants/says/assign)"):
        yield named(MENTION, found["name"][0], "contact")
    for found in phrase.scan(f"{PLACE} (?P<audience> {_AUDIENCE} !{_SEND}/cc/{_KNOWN}*) $"):
        phrase.use(found["audience"])
    phrase.take("assign/to everyone/we fetch $")
    by_mail = phrase.has("mail/mailbox")
    sends = phrase.has(f"{_SEND}/tell/addressee/instead")
    facts = list(_addressed(phrase, scene, by_mail=by_mail, sends=sends))
    yield from facts
    addressed = any(token.has(*_KNOWN.split("/")) for token in phrase.used) or facts
    verbs = phrase.take_words(f"{_SEND}/tell/addressee" if addressed else "send/mail (?! de) | hand (?= away)")
    if verbs and not addressed:
        yield wanted(MAIL, verbs[0])
    phrase.take("assign/to them fetch? $")
    for token in phrase.take_words("contact/stranger/email/everyone&!value/dataset/measure/dimension"):
        yield person(PERSON, [token], scene)
    for token in phrase.take_words("group"):
        yield named(ROOM, token, "group")


def _addressed(phrase: Phrase, scene: Scene, *, by_mail: bool, sends: bool) -> Iterator[Fact]:
    for found in phrase.take(f"(?P<verb> cc) (then? add up? | is/to/instead*) {_LIST}") + phrase.take(
        f"to? {_KNOWN_LIST} also/is/hand/add/as/to* (?P<verb> cc)"
    ):
        for fact in _recipients(found, CC, scene):
            yield fact.but(doubt=fact.doubt or doubt_of(found["verb"][0]))
    if phrase.take("cc"):
        yield Fact(slot=CC)
    patterns = [
        f"({_SEND} mail/message/away? to+ | addressee is/instead/make?) {_LIST} away?",
        f"mail tell {_KNOWN_LIST}",
        f"{_SEND}/tell mail/that? {_NO_DATA} {_KNOWN_LIST}",
        f"{_SEND} mail? (?P<names> {_ROOM})",
        f"send (?= noun{{1,3}} and {_KNOWN}) {_LIST}",
    ]
    if sends:
        patterns += [
            f"to {_LIST} (?= also/all/then/via/ba/mail* ({_SEND}/tell | $))",
            f"^ then/also* {_KNOWN_LIST} (?= also/all/each/then/is/via* {_SEND}/tell)",
            f"at/and/to/up (?P<names> ({PLACE} room? and?)+ | {_ROOM})",
            f"to {_KNOWN_LIST}",
            f"{_KNOWN_LIST} (?= (number unit? room)? also/all/each also/all/each/used* {_SEND})",
            f"(?P<names> group) (?= {_SEND} $ | tell text)",
            "(?P<names> here/room)",
        ]
    for pattern in patterns:
        for found in phrase.take(pattern):
            vague = found.tokens[0].has("submit") and not by_mail and not phrase.has("report/data/detail/done")
            doubt = f"我把“{found.tokens[0].said}”理解成了发送" if vague else ""
            yield from (f.but(doubt=f.doubt or doubt) for f in _recipients(found, TO, scene, by_mail=by_mail))
    # 做个表给李总 sends it; 给李总做个表 and 李总也要一份 only may.
    for found in phrase.take(f"to {_KNOWN_LIST} (?= fetch/yes* $)"):
        yield from _recipients(found, TO, scene, by_mail=by_mail)
    for found in phrase.take(f"to {_KNOWN_LIST}") + phrase.take(_MAY_RECEIVE):
        for fact in _recipients(found, TO, scene, by_mail=by_mail):
            yield fact.but(doubt=fact.doubt or f"我猜是要发给{fact.words}")


def _recipients(found: Match, slot: Slot, scene: Scene, *, by_mail: bool = True) -> Iterator[Fact]:
    names = _split(found["names"])
    for name in names:
        first, last = name[0], name[-1]
        if any(token.has("group", "room", "here") for token in name):
            if len(name) == 1 and first.has("group"):
                yield named(GROUP, first, "group")
            elif first.has("group") and _is_purpose(name[1]):
                yield named(GROUP, first, "group").but(doubt=f"没听懂“{said(name[1:])}”")
            elif not first.has("here", "room", "we"):
                yield Fact(slot=GROUP, words=said(name))
        elif slot == TO and first.has("me", "we", "everyone") and not first.has("contact") and not by_mail:
            continue
        elif len(name) > 1 and first.has("contact") and last.has("contact", "stranger"):
            fact = person(slot, [last], scene)
            yield fact if name[1].has("de") else fact.but(doubt=f"我把“{said(name)}”当成了一个人")
        elif len(name) > 1 and first.has("contact", "me", "them") and _is_purpose(name[1]):
            yield person(slot, [first], scene).but(doubt=f"没听懂“{said(name[1:])}”")
        else:
            yield person(slot, name, scene)


def _is_purpose(token: Token) -> bool:
    """发给李总签字 names 李总, and 发给李总助理 does not."""
    return not token.senses and len(token.text) > 1 and dictionary().kind(token.text) == "v"


def _split(tokens: list[Token]) -> list[list[Token]]:
    names: list[list[Token]] = [[]]
    for token, following in zip_longest(tokens, tokens[1:]):
        name = names[-1]
        if token.has("that") and following and not following.has("room"):
            continue
        if token.has("and", "to") and not token.has("contact"):
            names.append([])
        elif token.has("mailbox", "folk") or (token.has("room") and name and name[-1].has("group")):
            names[-1] = [each for each in name if not each.has("de")]
        elif name and name[-1].has(*_KNOWN.split("/")) and token.has("contact", "group", "stranger", "email"):
            # 财务王芳 is 王芳 of 财务, while 李总张总 is two people.
            belongs = name[-1].has("contact") and not is_person(name[-1].text) and is_person(token.text)
            names += [] if belongs else [[]]
            names[-1].append(token)
        else:
            name.append(token)
    return [name for name in names if name]


def person(slot: Slot, name: list[Token], scene: Scene) -> Fact:
    token, words = name[0], said(name)
    options: tuple[str, ...] = ()
    if len(name) > 1:
        return Fact(slot=slot, words=words)
    if token.has("contact"):
        return named(slot, token, "contact")
    if token.has("email"):
        options = (scene.workspace.contact_of(token.text) or token.text,)
    elif token.has("them"):
        options = (SOMEONE,)
    elif token.has("me") and (me := ME if slot == WHO else scene.speaker.name):
        options = (me,)
    elif token.has("everyone", "we") and slot in (WHO, PERSON):
        options = (EVERYONE,)
    doubt = f"我把“{words}”理解成了群里所有人" if token.has("we") else ""
    return Fact(slot=slot, options=options, words=words, doubt=doubt)
