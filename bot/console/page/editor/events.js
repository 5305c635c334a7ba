// What a rule knows of the events of its source, learned from the latest of them.

import { get } from "../api.js";
import { element, field, input, select, when } from "../ui.js";
import { member } from "./sources.js";

const MAX_DEPTH = 3;
const MAX_FIELDS = 80;
const USED = /payload((?:\.[\p{L}\d_]+(?![\p{L}\d_(])|\[\\"[^"\\]+\\"\])+)/gu;

export const latestEvents = async (source) => (source ? (await get("/api/events", { source, limit: 20 })).events.filter((event) => !event.is_hidden) : []);

/** Pairs of a path and a value. */
function leaves(value, path = []) {
  const isBranch = value !== null && typeof value === "object" && !Array.isArray(value) && path.length < MAX_DEPTH;
  return isBranch ? Object.entries(value).flatMap(([key, each]) => leaves(each, [...path, key])) : [[path, value]];
}

function fieldsOf(events) {
  const seen = events.flatMap((event) => leaves(event.payload ?? {})).filter(([, value]) => value !== null);
  return [...new Map(seen.reverse().map(([path, value]) => [path.join("."), [path, value]])).values()].reverse().slice(0, MAX_FIELDS);
}

export function eventSources(draft, events) {
  const group = "事件";
  if (draft.batch) return [{ group, label: "这一批事件", cel: "events", many: true }];
  const fields = fieldsOf(events).map(([path, value]) => {
    const kind = typeof value === "object" ? undefined : typeof value;
    return { group, label: path.join("."), cel: path.reduce(member, "payload"), kind, many: Array.isArray(value) };
  });
  const own = [["对象", "object"], ["时间", "time"], ["编号", "id"]].map(([label, cel]) => ({ group, label, cel, kind: "string" }));
  return [...own, ...fields, { group, cel: "payload", isOpen: true }];
}

export const gist = (payload) => leaves(payload ?? {}).slice(0, 4).map(([path, value]) => `${path.join(".")}：${typeof value === "string" ? value : JSON.stringify(value)}`.slice(0, 40)).join("，");

/** As it is typed: 007 is text, and 7 is a number unless the source has been sending text there. */
function typed(text, example) {
  try {
    return typeof example === "string" || /^\d{16}/.test(text) ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

/** Picks a stored event, or makes one up from the fields that the rule uses. */
export function eventForm(draft, events) {
  const known = new Map(fieldsOf(events).map(([path, value]) => [path.join("."), value]));
  const used = new Set([...JSON.stringify(draft).matchAll(USED)].map(([, path]) => path.replace(/\[\\"(.*?)\\"\]/g, ".$1").slice(1)));
  const boxes = [...used].map((path) => [path, input("text")]);
  const object = input("text", { placeholder: "比如订单号" });
  const madeUp = element("div", "form", field("对象", object), ...boxes.map(([path, box]) => field(path, box)));
  const stored = events.map((event) => [String(event.number), `${when(event.time).textContent} · ${event.object} · ${gist(event.payload)}`]);
  const which = select([...stored, ["", "自己编一条…"]], stored[0]?.[0]);
  which.onchange = () => (madeUp.hidden = which.value !== "");
  which.onchange();

  function read() {
    if (which.value) return { event: Number(which.value) };
    const payload = {};
    for (const [path, box] of boxes.filter(([, each]) => each.value)) {
      const keys = path.split(".");
      const owner = keys.slice(0, -1).reduce((outer, key) => (Object.hasOwn(outer, key) ? outer[key] : (outer[key] = {})), payload);
      owner[keys.at(-1)] = typed(box.value, known.get(path));
    }
    return { object: object.value, payload };
  }

  return { node: element("div", "form", field("用哪条事件", which), madeUp), read };
}
