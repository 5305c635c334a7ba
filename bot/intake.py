"""Gets from a message, with its memo, its file or the result that it quotes, to a reading. It stores nothing of it."""

import asyncio
import re
from dataclasses import dataclass, replace
from datetime import datetime

from bot import memories
from bot.channels.base import Attachment, Channel, Incoming, Unavailable
from bot.ears import Ears
from bot.memories import Thread
from bot.people import People
from bot.quotes import Quoted, find_report
from bot.sources import UPLOAD_SECONDS, Sources, Upload
from bot.voice import Voice
from engine.cluster import Cluster
from engine.database import DiskFull
from engine.files import FileStore
from engine.gate import REPORT_SUFFIX
from engine.plan import Origin, Refused, Step
from engine.store import Store
from nlu.reading import Choice, Memory, Reading
from skills.addresses import channel_of
from skills.values import File, portable_name

# Words that only point at what is quoted.
_POINTER = re.compile(
    r"(请|麻烦|帮我|你)*(就?[照按](着|照)?(这个?|他|她|上面|语音里?)?(条|段)?(语音|说的)?)?(来|去)?(办理?|做|执行|处理|听)?(一?下)?(这个|这条)?(吧|啊)?\W*"
)
# Words that put a file in the place of the last one.
_REPLACES = re.compile(
    "(?<![别不用要])(?:重新?|再)(?:核|对|算|跑|做|来|汇总|统计)|为准|[换改用]成?这[份个]|新的?一?版|[又补换改]了?一[版份]"
)


@dataclass(frozen=True)
class Taken:
    origin: Origin
    """With the words as they were finally understood."""
    reading: Reading
    thread: Thread
    heard: str = ""
    """A line that shows what speech was taken for."""
    about: str | None = None
    """The run that was quoted."""


class Intake:
    def __init__(
        self,
        store: Store,
        cluster: Cluster,
        files: FileStore,
        channels: dict[str, Channel],
        people: People,
        ears: Ears,
        sources: Sources,
        voice: Voice,
    ) -> None:
        self._store = store
        self._roster = cluster.roster
        self._files = files
        self._channels = channels
        self._people = people
        self._ears = ears
        self._sources = sources
        self._voice = voice

    async def take(
        self,
        message: Incoming,
        received_at: float,
        origin: Origin,
        thread: Thread,
        memory: Memory,
        quoted: Quoted | None,
    ) -> Taken:
        """Raises `Refused` with a sentence for the sender."""
        now, attachment = self._people.local_time(received_at), message.attachment
        text, spoken, upload = origin.text.strip(), origin.text if message.heard else "", None
        if attachment and attachment.kind == "voice":
            spoken = attachment.transcript.strip() or await self._voice.hear(
                await self._stored(message, attachment), message.near
            )
            text = spoken if _POINTER.fullmatch(text) else f"{spoken}，{text}"
        elif attachment and not quoted:
            file = await self._stored(message, attachment)
            quoted = await self._store.write(lambda tx: find_report(tx, message.chat, file.sha256))
            upload = None if quoted else await self._sources.read(file, received_at)
        elif message.quote and not quoted:
            if message.quote.receipts and not message.quote.text and not text:
                raise Refused("我看不到你引用的那条消息。请引用我发的文件，或者直接告诉我要办什么。")
            # Someone else's words. Whatever 这个 means now, it is not this person's last request.
            thread, memory = Thread(), replace(memory, context={})
            text = message.quote.text if _POINTER.fullmatch(text) else text
        elif quoted and not quoted.run and quoted.account != message.sender:
            thread, memory = Thread(), replace(memory, context={})  # The bot's words to someone else.
        origin = origin.model_copy(update={"text": text, "near": message.near})

        before = thread, memory
        if upload:
            thread, memory = await self._begin_with([upload.fetch], Thread(upload=upload), origin, now, memory)
        elif quoted and quoted.run:
            thread, memory = await self._resumed(quoted.run, thread, memory, origin, now)
        elif thread.upload and received_at - thread.upload.used_at > UPLOAD_SECONDS:
            thread = thread.model_copy(update={"upload": None})

        if upload and not text:
            reading = _offer(upload, memory)
        else:
            reading = await self._ears.read(origin, now, memory, tuple(self._roster.nodes), thread.upload)
        if upload and _REPLACES.search(text) and not any(_says_more(step, upload) for step in reading.steps):
            reading = await self._done_again(upload, *before, origin, now) or reading
        if upload and reading.missed:  # 银行流水到了 only says what the file is.
            offer = _offer(upload, memory)
            reading = replace(offer, text=f"文件收到了，“{text[:30]}”我没有当成要办的事。\n{offer.text}")
        upload = thread.upload
        if upload and (not reading.steps or any(map(upload.is_read_by, reading.steps))):
            upload = upload.model_copy(update={"used_at": received_at if reading.steps or quoted else upload.used_at})
        else:
            upload = None
        thread = Thread(context=reading.memory.context, results=thread.results, upload=upload)
        return Taken(
            origin, reading, thread, f"我听到的是：{spoken[:500]}\n" if spoken else "", quoted.run if quoted else None
        )

    async def turned_to(self, run: str, taken: Taken, received_at: float) -> Taken:
        """As if that run's result had been quoted, so that 发给财务 then means the one that is shown again."""
        now = self._people.local_time(received_at)
        thread, memory = await self._resumed(run, taken.thread, taken.reading.memory, taken.origin, now)
        upload = thread.upload and thread.upload.model_copy(update={"used_at": received_at})
        thread = Thread(context=memory.context, results=thread.results, upload=upload)
        return replace(taken, reading=replace(taken.reading, memory=memory), thread=thread, about=run)

    async def _resumed(
        self, run: str, thread: Thread, memory: Memory, origin: Origin, now: datetime
    ) -> tuple[Thread, Memory]:
        request = await self._store.write(lambda tx: memories.recall_request(tx, run))
        # Its own requester may still be in that conversation, with a send that is held.
        if (request.context, request.person) == (thread.digest, origin.person) and await self._is_live(memory, now):
            return thread, memory
        earlier = Thread(results=request.results, upload=request.upload)
        return await self._begin_with(request.chain, earlier, origin, now, memory)

    async def _done_again(
        self, upload: Upload, thread: Thread, memory: Memory, origin: Origin, now: datetime
    ) -> Reading | None:
        """What was last made of the file before this one, made of this one. It sends nothing a second time."""
        old, run = thread.upload, max((ref.run or "" for ref in thread.results.values()), default="")
        if not old or not run or not await self._is_live(memory, now):
            return None
        chain = (await self._store.write(lambda tx: memories.recall_request(tx, run))).chain
        if not any(map(old.is_read_by, chain)):
            return None
        steps = [
            step.model_copy(update={"params": step.params | upload.fetch.params}) if old.is_read_by(step) else step
            for step in chain
        ]
        speaker = self._ears.speaker(origin)
        reading = await self._ears.use(lambda ear: ear.propose(steps, now=now, memory=memory, speaker=speaker), upload)
        return replace(reading, text=f"用的是新发的「{upload.file.name}」，其余和刚才一样。")

    async def _is_live(self, memory: Memory, now: datetime) -> bool:
        return bool(await self._ears.use(lambda ear: ear.chain(memory, now)))

    async def _begin_with(
        self, chain: list[Step], earlier: Thread, origin: Origin, now: datetime, memory: Memory
    ) -> tuple[Thread, Memory]:
        """As if the person had just asked for these steps, which have no effect, so that 这个 means their result."""
        speaker = self._ears.speaker(origin)
        if not chain:
            return Thread(), replace(memory, context={})
        reading = await self._ears.use(
            lambda ear: ear.propose(chain, now=now, memory=memory, speaker=speaker), earlier.upload
        )
        results = {
            new.id + suffix: earlier.results[old.id + suffix]
            for old, new in zip(chain, reading.steps, strict=False)
            for suffix in ("", REPORT_SUFFIX)
            if old.id + suffix in earlier.results
        }
        return Thread(results=results, upload=earlier.upload), reading.memory

    async def _stored(self, message: Incoming, attachment: Attachment) -> File:
        if attachment.file:
            return attachment.file
        try:
            name, data = await self._channels[channel_of(message.chat)].download(attachment)
            return await asyncio.to_thread(self._files.put, data, portable_name(name or attachment.name))
        except Unavailable as problem:
            raise Refused(str(problem)) from None
        except DiskFull:
            raise Refused("磁盘满了，这个文件没能存下。请管理员腾出空间后再发一次。") from None


def _says_more(step: Step, upload: Upload) -> bool:
    """Whether the words gave the step anything besides the file."""
    return step.params not in ({}, upload.fetch.params) or not step.skill.startswith(("data.", "report."))


def _offer(upload: Upload, memory: Memory) -> Reading:
    sentences = [*(f"按{name}汇总" for name in list(upload.dimensions)[:3]), "做成报表"]
    return Reading(
        "none", memory, text=f"{upload.summary}\n要我拿它做什么？", choices=[Choice(each, each) for each in sentences]
    )
