// How a run is named in lists and headings.

import { badge, element } from "./ui.js";
import { STATES } from "./words.js";

const SHORTEST_REQUEST = 7;
const LONGEST_TITLE = 200;

export const nodeName = (name) => (name === "coordinator" ? "主机" : name);
export const stateBadge = (state) => badge(...STATES[state]);

/** People know a run by what they said, unless that was only a short answer to a question. */
export function titleOf({ limited, text, title, id }) {
  if (limited) return "有权限限制的任务";
  const isTelling = text.length >= SHORTEST_REQUEST && !text.includes("#");
  return (isTelling ? text : title || text || id).slice(0, LONGEST_TITLE);
}

export function causeName(cause) {
  const [kind, name] = cause.split(/:(.*)/);
  return { schedule: `定时任务 ${name}`, rule: `规则「${name}」`, judge: `规则「${name}」的判断`, trial: "试运行" }[kind] ?? cause;
}

export const sourceOf = ({ cause, person }) => (cause ? causeName(cause) : (person ?? "接口调用"));

/** A step's word and tone. */
export function standingOf(step, holds) {
  const isHeld = holds.some((hold) => hold.kind !== "takeover" && hold.steps.includes(step.id));
  return isHeld ? ["等人决定", "warn"] : STATES[step.in_doubt ? "unknown" : step.state];
}

/** How it was read, unless the title already is that. */
export const readingOf = (run) => run.title && run.title !== titleOf(run) && element("small", "clamp", run.title);

export const whyOf = (run) => run.why && element("span", "why clamp", run.why);

export function duration(seconds) {
  if (seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} 毫秒`;
  if (seconds < 60) return `${seconds.toFixed(1)} 秒`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} 分钟` : `${Math.round(seconds / 3600)} 小时`;
}
