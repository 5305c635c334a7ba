"""What people say about the bot itself, and what they decide on its cards."""

import json
import re

from bot import wording
from bot.cards import Answer, Option, Reply
from bot.inbox import has_moved_on
from bot.people import People
from bot.progress import Progress
from bot.replies import Replies
from engine.cluster import Cluster
from engine.core.ending import is_undoable
from engine.engine import Engine
from engine.events import Choice, Decided
from engine.plan import Origin, Refused
from engine.run import Run
from engine.store import Tx
from nlu.reading import Control
from skills.addresses import channel_of

RECENT_SECONDS = 3600
"""An older run, or one that other talk has followed, is undone or retried only after a question that names it."""

_NODE_STATES = {"online": "在线", "draining": "正在退出", "offline": "离线"}


class Controls:
    """Each method gives a reply, or `None` if the run's own messages will answer. Each may raise `Refused`."""

    def __init__(self, engine: Engine, cluster: Cluster, people: People, replies: Replies, progress: Progress) -> None:
        self._progress = progress
        self._engine = engine
        self._catalog = engine.catalog
        self._cluster = cluster
        self._people = people
        self._replies = replies

    def obey(
        self, tx: Tx, control: Control, origin: Origin, examples: list[str], about: str | None, is_quoting: bool
    ) -> Reply | None:
        """`about` is the run whose message was quoted, if that could be told."""
        quoted = self._engine.run(tx, about) if about else None
        match control:
            case "help":
                return self._help(origin, examples)
            case "nodes":
                return self._nodes()
            case "cancel" if quoted:
                return self._decide(tx, quoted.id, Decided("cancel", origin.person), origin)
            case "status":
                return self._progress.status(tx, origin, quoted)
            case "cancel":
                return self._cancel(tx, origin, is_quoting)
            case "retry" | "undo":
                return self._revisit(tx, origin, quoted, is_quoting, is_undo=control == "undo")
        raise AssertionError(control)

    def _help(self, origin: Origin, examples: list[str]) -> Reply:
        lines = ["直接告诉我要办什么就行，比如：", *(f"· {example}" for example in examples)]
        lines.append("加上时间就是定时任务，比如“明天下午三点提醒我开会”。")
        lines.append("还可以说“进度”“取消”“重试”“撤销”“定时任务”“登录控制台”，或者引用我以前发的结果接着说。")
        if channel_of(origin.chat or "") != "web":
            lines.append(
                "在群里要 @我，我才听得到。语音和表格请在群里引用它再 @我；"
                "也可以单聊发给我，加一句“发到某某群”，结果就会发过去。"
            )
        return Reply("\n".join([*lines, "拿不准的我会先问，有风险的会先请人批准。"]))

    def _nodes(self) -> Reply:
        lines = []
        for node in self._cluster.describe():
            serves = "、".join(name for name in node["employees"] if name != node["name"])
            load = f"，正在办 {node['busy']} 件事" if node["busy"] else ""
            lines.append(f"· {node['name']}{f'（{serves}）' if serves else ''}：{_NODE_STATES[node['state']]}{load}")
        return Reply("\n".join(lines) or "还没有节点加入。")

    def _latest(self, tx: Tx, origin: Origin) -> Run | None:
        return next(iter(self._progress.recent(tx, origin.chat, origin.person, 1)), None)

    def _cancel(self, tx: Tx, origin: Origin, is_quoting: bool) -> Reply | None:
        runs, latest = self._progress.open_runs(origin)[-5:], self._latest(tx, origin)
        if not runs:
            hint = (
                "上一件事已经办完了，要恢复原样可以说“撤销”。" if latest and any(map(is_undoable, latest.steps)) else ""
            )
            return Reply("你现在没有正在办的事。" + hint)
        if len(runs) == 1:
            # The next try would not wait for the answer to a question.
            is_retrying = not runs[0].needs_person and any(step.failures for step in runs[0].steps)
            if runs[0] is latest and not is_quoting and (is_retrying or not has_moved_on(tx, origin, runs[0])):
                return self._decide(tx, runs[0].id, Decided("cancel", origin.person), origin)
            return self._confirm(tx, origin, runs[0], "取消", "cancel")
        numbered = dict(zip("一二三四五", runs, strict=False))
        lines = [f"{number}、{self._progress.line(tx, run, origin.chat)}" for number, run in numbered.items()]
        options = [Option(label=f"取消第{number}件", choice="cancel", run=run.id) for number, run in numbered.items()]
        return Reply("\n".join(["要取消哪一件？", *lines]), options, can_be_typed=True)

    def _revisit(self, tx: Tx, origin: Origin, quoted: Run | None, is_quoting: bool, is_undo: bool) -> Reply | None:
        run, verb = quoted or self._latest(tx, origin), "撤销" if is_undo else "重试"
        if run is None:
            return Reply(f"你在这里还没有交给我任何事，没有可以{verb}的。")
        if not is_undo and not any(step.state == "failed" for step in run.steps):
            advice = "上一件事没有失败，不用重试。要重新做一遍，请说“再来一次”。"
            if run.state == "cancelled":
                advice = "上一件事已经取消了。还要办的话，请把它再说一遍。"
            return Reply(
                f"{advice if run.ended else '上一件事还在办，不用重试。'}\n{self._progress.line(tx, run, origin.chat)}"
            )
        effects = [step for step in run.steps if step.has_effect and step.state == "succeeded"]
        if is_undo and run.ended and effects and not any(step.terms and step.terms.can_undo for step in effects):
            what = (
                f"「{wording.titles(self._catalog, effects)}」"
                if self._progress.may_show(origin.chat, run)
                else "这件事"
            )
            return Reply(f"{what}已经生效，无法撤销。")
        decision = Decided("undo" if is_undo else "retry", origin.person)
        is_recent = tx.now - (run.ended_at or run.created_at) <= RECENT_SECONDS
        if quoted or (is_recent and not is_quoting and not has_moved_on(tx, origin, run)):
            return self._decide(tx, run.id, decision, origin)
        return self._confirm(tx, origin, run, verb, decision.choice)

    def _confirm(self, tx: Tx, origin: Origin, run: Run, verb: str, choice: Choice) -> Reply:
        question = f"你是想{verb}这件事吗？\n{self._progress.line(tx, run, origin.chat)}"
        return Reply(question, [Option(label=verb, choice=choice, run=run.id)], can_be_typed=True)

    def answer(self, tx: Tx, answer: Answer, origin: Origin) -> Reply | None:
        """A decision on a card."""
        option = answer.option
        assert option.run
        if option.choice is None:
            return self._change(tx, answer, origin)
        decision = Decided(option.choice, origin.person, answer.hold)
        reply = self._decide(tx, option.run, decision, origin, answer.chat)
        if answer.rest and (run := self._engine.run(tx, option.run)).origin.chat != origin.chat:
            self._replies.say(tx, run, f"{origin.person}说：{answer.rest}")
        return reply

    def _decide(
        self, tx: Tx, run_id: str, decision: Decided, origin: Origin, card_in: str | None = None
    ) -> Reply | None:
        run = self._engine.decide(tx, run_id, decision)
        if hold := next((each for each in run.open_holds if each.id == decision.hold), None):
            return Reply(f"{decision.person}已批准，还差 {hold.needed - len(hold.approved_by)} 个人。")
        if not run.ended and not run.open_holds:
            self._replies.acknowledge(tx, run, "正在停止，稍等。" if run.ending else "收到，正在接着办。")
        answered_in = (card_in, run.origin.chat, self._people.access.reply_chat(run.origin, run.limits))
        return None if origin.chat in answered_in else Reply("好的，已经记下了。")

    def _change(self, tx: Tx, answer: Answer, origin: Origin) -> Reply | None:
        run = self._engine.run(tx, answer.option.run or "")
        if origin.person != run.origin.person and not self._people.access.is_admin(origin.person):
            raise Refused("只有发起人或管理员可以改参数。")
        steps = [step for step in run.steps if step.state == "failed"]
        if len(steps) != 1:
            raise Refused(
                f"失败的不止一步，请管理员用 zhaoban runs retry {run.id} --step 步骤 --set 参数=值 逐个修改。"
            )
        spec = self._catalog.get(steps[0].plan.skill)
        params = {param.name: param for param in spec.params if not param.flows}
        pairs = re.findall(r"(\w+)\s*[=＝]\s*(.*?)(?=[\s，,；;]+\w+\s*[=＝]|$)", answer.rest)
        if not pairs or not params:
            if not self._progress.may_show(origin.chat, run):
                raise Refused("这件事涉及有权限限制的内容，请单独找我改。")
            current = steps[0].plan.params
            lines = [
                f"· {name}={json.dumps(current[name], ensure_ascii=False)}" if name in current else f"· {name}"
                for name in params
            ]
            usage = f"请回复“改参数 {answer.code} 参数名=新的值”，我会改好后重试。「{spec.title}」的参数有："
            return Reply("\n".join([usage, *lines]) if params else f"「{spec.title}」没有可以改的参数。")
        changes = {name: params[name].read(text) if name in params else text for name, text in pairs}
        return self._decide(
            tx, run.id, Decided("retry", origin.person, answer.hold, params=changes), origin, answer.chat
        )
