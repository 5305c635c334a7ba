// How a run is named in lists and headings.

import { badge, element } from "./ui.js";
import { STATES } from "./words.js";

const SHORTEST_REQUEST = 7;
const LONGEST_TITLE = 200;
const CAUSES = { schedule: "定时任务", rule: "规则", trial: "试运行" };

export const nodeName = (name) => (name === "coordinator" ? "主机" : name);
export const stateBadge = (state) => badge(...STATES[state]);

/** People know a run by what they said, unless that was only a short answer to a question. */
export function titleOf({ limited, text, title, id }) {
  if (limited) return "有权限限制的任务";
  const isTelling = text.length >= SHORTEST_REQUEST && !text.includes("#");
  return (isTelling ? text : title || text || id).slice(0, LONGEST_TITLE);
}

export function sourceOf({ cause, person }) {
  const [kind, name] = cause.split(/:(.*)/);
  return cause ? `${CAUSES[kind] ?? kind}${kind === "rule" ? `「${name}」` : ""}` : (person ?? "接口调用");
}

/** How it was read, unless the title already is that. */
export const readingOf = (run) => run.title && run.title !== titleOf(run) && element("small", "clamp", run.title);

export function duration(seconds) {
  if (seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} 毫秒`;
  if (seconds < 60) return `${seconds.toFixed(1)} 秒`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} 分钟` : `${Math.round(seconds / 3600)} 小时`;
}
