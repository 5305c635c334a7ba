// One step: what it was given, each try, and what came of it.

import { fileView } from "/page/files.js";
import { get } from "./api.js";
import { duration, nodeName, standingOf, stateBadge } from "./labels.js";
import { actions, badge, card, element, facts, when } from "./ui.js";
import { STATES, paramName, periodName, valueName } from "./words.js";

const KINDS = { run: "执行", verify: "核实", undo: "撤销" };
const TRANSFER_SECONDS = 600;

const load = (url) => get(url, {}, { read: "blob", seconds: TRANSFER_SECONDS });
const part = (title, ...children) => element("div", "part", element("h3", "", title), ...children);

export const folded = (title, text) => element("details", "", element("summary", "", title), element("pre", "", text));

function spelled(value) {
  if (Array.isArray(value)) return value.map(spelled).join("、");
  if (value && typeof value === "object") return Object.entries(value).map(([name, each]) => `${name}：${spelled(each)}`).join("\n");
  return periodName(String(value ?? ""));
}

function params(step, spec) {
  const pairs = Object.entries({ ...step.params, ...step.computed }).map(([name, value]) => {
    const param = spec?.params.find((each) => each.name === name) ?? { name };
    return [paramName(param), ["choice", "boolean"].includes(param.kind) ? valueName(value) : spelled(value)];
  });
  return pairs.length && part("参数", facts(pairs));
}

function diagnosis({ message, hint, screenshot, controls }, runId) {
  const shot = screenshot && { ...screenshot, url: `/api/files/${screenshot.sha256}/${encodeURIComponent(screenshot.name)}?run=${runId}` };
  return [element("p", "notice bad", message, hint && `\n${hint}`), shot && fileView(shot, load), controls?.length && folded("当时页面上有什么", controls.join("\n"))];
}

function attempt(action, step, runId) {
  const line = element("div", "actions", stateBadge(action.state), element("span", "grow", [KINDS[action.kind], nodeName(action.node), action.seconds && duration(action.seconds)].filter(Boolean).join(" · ")), when(action.queued_at, { seconds: true }));
  const isNews = action.diagnosis && JSON.stringify(action.diagnosis) !== JSON.stringify(step.error);
  const parts = action.parts.map((each) => element("small", "", `${each.name} · ${STATES[each.state][0]}${each.seconds ? ` · ${duration(each.seconds)}` : ""}`));
  return element("div", "try", line, ...parts, ...(isNews ? diagnosis(action.diagnosis, runId) : []), action.log && folded("日志", action.log));
}

export function stepCard(step, run, decisions) {
  const hasOutput = step.output !== null;
  const node = card(
    step.title,
    step.in_doubt && element("p", "notice warn", "不能确定这一步是否已经生效。请先核实：已经生效就选「已完成」，确实没有生效再重试，否则会做两遍。"),
    ...(step.error ? diagnosis(step.error, run.id) : []),
    actions(...decisions.forStep(step, run)),
    params(step, decisions.specs.get(step.skill)),
    hasOutput && part("结果", step.text && element("p", "text output", step.text), ...step.files.map((file) => fileView(file, load)), typeof step.output === "object" && folded("原始数据", JSON.stringify(step.output, null, 2))),
    step.actions.length && part("执行记录", ...step.actions.map((action) => attempt(action, step, run.id))),
  );
  node.firstChild.append(badge(...standingOf(step, run.holds)), element("span", "grow"), element("code", "quiet", step.skill));
  return Object.assign(node, { ariaLabel: "这一步" });
}
