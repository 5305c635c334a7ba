// A run from the words that started it to the delivery of its result.

import { duration, nodeName, sourceOf } from "./labels.js";
import { folded } from "./step.js";
import { button, card, element, when } from "./ui.js";
import { STATES } from "./words.js";

const ENDS_SHOWN = 50;
const ASKED = { approval: "请人审批", takeover: "请人接手", caution: "请发起人确认", proposal: "提出了新计划", replan: "开始想别的办法" };
const CLOSED = { expired: "没有人处理，已过期", lapsed: "情况变了，问题作废" };
const CHOICES = { approve: "同意了", reject: "拒绝了", retry: "要求重试", skip: "选择了跳过", done: "确认已完成", undo: "要求撤销", give_up: "选择了放弃", cancel: "取消了任务" };
const ENDINGS = { completed: "办完了", failed: "没有办成", cancelled: "已取消" };
const KINDS = { run: "", verify: "核实：", undo: "撤销：" };
const DELIVERIES = { delivered: ["已送达", "good"], dead: ["没有送达", "bad"], pending: ["等待发出", "busy"], sending: ["正在发送", "busy"] };

function beginning(run) {
  const at = Date.parse(run.created_at) / 1000;
  const { heard, note, place, variables = {}, due_at: dueAt } = run.request;
  const how = run.cause ? "触发" : run.person ? `${place ? `在${place}` : ""}说` : "";
  const event = Object.keys(variables).length && folded(run.cause.startsWith("rule:") ? "事件内容" : "变量", JSON.stringify(variables, null, 2));
  return [
    { at: dueAt ?? at, title: sourceOf(run) + how, text: run.text, more: event },
    heard && { at, title: "语音识别", text: heard },
    run.title && { at, title: run.person && !run.cause ? "理解为" : "计划", text: [run.title, note].filter(Boolean).join("\n") },
  ].filter(Boolean);
}

function audited({ at, subject, event, detail }, run) {
  const [kind, name] = subject.split(/ (.*)/);
  if (kind in CHOICES) {
    const isRefused = event === "refused";
    const verb = kind === "approve" && !isRefused && run.audit.some((each) => each.subject === `approval ${detail}`) ? "批准了" : CHOICES[kind];
    return { at, title: `${name.slice("by ".length)}${verb}${isRefused ? "，但没有生效" : ""}`, text: isRefused && detail, tone: isRefused ? "" : "busy" };
  }
  if (event === "asked") return { at, title: ASKED[kind], text: detail, tone: "warn" };
  if (event === "closed") return CLOSED[detail] && { at, title: CLOSED[detail] };
  if (kind === "run") return ENDINGS[event] && { at, title: ENDINGS[event], text: detail, tone: STATES[event][1] };
  const step = kind === "step" && ["skipped", "failed"].includes(event) && run.steps.find((each) => each.id === name);
  // A failed try speaks for itself.
  const isTold = step && event === "failed" && step.actions.some((action) => Math.abs(action.ended_at - at) < 0.001);
  return step && !isTold && { at, step, title: `${step.title}：${STATES[event][0]}`, text: detail, tone: STATES[event][1] };
}

function acted(action, step) {
  const [word, tone] = STATES[action.state];
  const output = action.state === "succeeded" && action.kind === "run" && step.text?.replace(/\n+/g, " ｜ ");
  const note = [word, nodeName(action.node), action.seconds && duration(action.seconds)].filter(Boolean).join(" · ");
  return { at: action.ended_at ?? action.queued_at, step, title: KINDS[action.kind] + step.title, note, text: action.diagnosis?.message ?? (output || action.progress), tone };
}

/** A message may go out in several parts. */
function deliveries(messages) {
  const parts = new Map(messages.map((each) => [JSON.stringify([each.at, each.chat, each.state]), each]));
  return [...parts.values()]
    .filter(({ tag, state }) => tag !== "ack" || state === "delivered")
    .map(({ at, place, state, error, tag }) => ({ at, title: `${tag === "ack" ? "“收到”" : "消息"}${DELIVERIES[state][0]}：${place}`, text: state !== "delivered" && error, tone: DELIVERIES[state][1] }));
}

export function timeline(run, pick) {
  const later = [...run.steps.flatMap((step) => step.actions.map((action) => acted(action, step))), ...run.audit.map((entry) => audited(entry, run)), ...deliveries(run.messages)];
  const moments = [...beginning(run), ...later.filter(Boolean).sort((one, other) => one.at - other.at)];
  const item = ({ at, step, title, note, text, more, tone = "" }) => {
    const name = step ? button("", () => pick(step.id), title) : element("span", "", title);
    return element("li", tone, element("div", "line", element("span", "grow", name, note && element("small", "", note)), when(at, { seconds: true })), text && element("p", step && tone === "good" ? "clamp" : "text", text), more);
  };
  const hidden = moments.slice(ENDS_SHOWN, -ENDS_SHOWN);
  const gap = element("li", "", button("link", () => gap.replaceWith(...hidden.map(item)), `展开中间的 ${hidden.length} 条`));
  const items = hidden.length ? [...moments.slice(0, ENDS_SHOWN).map(item), gap, ...moments.slice(-ENDS_SHOWN).map(item)] : moments.map(item);
  return Object.assign(card("经过", element("ol", "timeline", ...items)), { ariaLabel: "经过" });
}
