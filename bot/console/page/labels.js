// How a run is named in lists and headings.

import { badge, element } from "./ui.js";
import { STATES } from "./words.js";

const CAUSES = { schedule: "定时任务", rule: "规则", trial: "试运行" };

export const stateBadge = (state) => badge(...STATES[state]);
export const titleOf = (run) => (run.limited ? "有权限限制的任务" : run.title || run.text || run.id);

export function sourceOf({ cause, person }) {
  const [kind, name] = cause.split(/:(.*)/);
  return cause ? `${CAUSES[kind] ?? kind}${kind === "rule" ? `「${name}」` : ""}` : (person ?? "接口调用");
}

/** What was said, unless the title already is that. */
export const saidIn = (run) => run.text && run.text !== titleOf(run) && element("small", "clamp", `“${run.text}”`);

export function duration(seconds) {
  if (seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} 毫秒`;
  if (seconds < 60) return `${seconds.toFixed(1)} 秒`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} 分钟` : `${Math.round(seconds / 3600)} 小时`;
}
