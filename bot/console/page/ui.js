// The pieces that pages are made of. Strings only ever become text nodes.

import { $, button, element } from "/page/dom.js";
import { me } from "./api.js";

export { avatar, button, element, showList } from "/page/dom.js";

const TOAST_MILLISECONDS = 5000;
const SOONEST_SECONDS = 0.1;

export const address = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
export const go = (...parts) => (location.hash = address(...parts));
export const link = (className, parts, ...children) => Object.assign(element("a", className, ...children), { href: address(...parts) });

/** `tone` is good, bad, warn, busy or nothing. */
export const badge = (text, tone = "") => element("span", `badge ${tone}`, text);
export const actions = (...children) => element("div", "actions", ...children);
export const empty = (title, note, ...more) => element("div", "empty", element("strong", "", title), note && element("p", "", note), ...more);

export function heading(title, note, ...tools) {
  return element("div", "page-head", element("div", "grow", element("h1", "", title), note && element("p", "", note)), actions(...tools));
}

export const card = (title, ...children) => element("section", "card", title && element("h2", "", title), ...children);

export function icon(outline) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", outline);
  svg.append(path);
  return svg;
}

/** On a phone each row becomes a block, with the headings beside the cells. */
export function table(headings, rows) {
  const cell = (content, index) => {
    const node = element("td", "", ...[content === 0 ? "0" : content].flat());
    node.dataset.label = headings[index];
    return node;
  };
  const head = element("thead", "", element("tr", "", ...headings.map((text) => element("th", "", text))));
  return element("table", "table", head, element("tbody", "", ...rows.map((cells) => element("tr", "", ...cells.map(cell)))));
}

/** Pairs of a name and a value. Those without a value are left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return element("dl", "facts", ...given.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

export function input(type, properties = {}) {
  return Object.assign(type === "textarea" ? element("textarea", "input") : Object.assign(element("input", "input"), { type }), properties);
}

/** Each option is a value, or a pair of a value and its text. */
export function select(options, value = "") {
  const pairs = options.map((each) => (Array.isArray(each) ? each : [each, each]));
  const node = element("select", "input", ...pairs.map(([key, text]) => new Option(text, key)));
  if (pairs.some(([key]) => key === value)) node.value = value;
  return node;
}

let fields = 0;

export function field(label, control, hint) {
  const name = element("label", "", label);
  if (control.matches("input, select, textarea")) name.htmlFor = control.id ||= `field-${++fields}`;
  else Object.assign(control, { role: "group", ariaLabel: label });
  return element("div", "form-field", name, control, hint && element("small", "", hint));
}

/** In the workspace's time zone. `at` is ISO text or seconds. */
export function when(at, { seconds = false } = {}) {
  const date = new Date(typeof at === "number" ? at * 1000 : at);
  const spell = (day, options) => day.toLocaleString("zh-CN", { timeZone: me.timezone, ...options });
  const isSame = (options) => spell(date, options) === spell(new Date(), options);
  const day = isSame({ dateStyle: "short" }) ? "今天" : spell(date, { month: "long", day: "numeric", year: isSame({ year: "numeric" }) ? undefined : "numeric" });
  const node = element("time", "", `${day} ${spell(date, { timeStyle: seconds ? "medium" : "short" })}`);
  return Object.assign(node, { dateTime: date.toISOString(), title: spell(date) });
}

export function toast(text, tone = "") {
  const node = element("p", `toast ${tone}`, text);
  $("toasts").append(node);
  setTimeout(() => node.remove(), TOAST_MILLISECONDS);
}

/** Says why the work failed, or else says `done`. */
export async function attempt(work, done) {
  try {
    await work();
    if (done) toast(done);
  } catch (error) {
    toast(error.message, "bad");
  }
}

/** Stays open, with the error, for as long as `submit` throws. Resolves to whether it was submitted. */
export function dialog(title, content, { label = "确定", submit = () => {}, isDangerous = false } = {}) {
  const problem = Object.assign(element("p", "error text"), { role: "alert" });
  const confirm = element("button", `button primary ${isDangerous ? "danger" : ""}`, label);
  const form = element("form", "", element("h2", "", title), content, problem, actions(button("button", () => box.close(), "取消"), confirm));
  const box = Object.assign(element("dialog", "", form), { ariaLabel: title });
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit();
      box.close("submitted");
    } catch (error) {
      problem.textContent = error.message;
    }
    confirm.disabled = false;
  };
  $("view").append(box);
  box.showModal();
  return new Promise((resolve) => {
    box.onclose = () => {
      box.remove();
      resolve(box.returnValue === "submitted");
    };
  });
}

/**
 * Draws what `load` gives, now and whenever it changes, until the page is left. Resolves to a function that looks at once.
 * What a person sets going is mostly over in a moment, so the pauses start short and double up to `seconds`.
 */
export async function live(signal, load, draw, seconds = 3) {
  let [shown, timer] = [];
  let asked = 0;
  const refresh = async () => {
    const turn = ++asked;
    const data = await load();
    const key = JSON.stringify(data);
    if (signal.aborted || turn !== asked) return;
    $("connection").hidden = true;
    if (key !== shown) draw(data);
    shown = key;
  };
  const complain = (error) => signal.aborted || Object.assign($("connection"), { hidden: false, textContent: `${error.message}正在自动重试…` });
  const lookAfter = (pause) => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || look(Math.min(pause * 2, seconds)), pause * 1000);
  };
  const look = async (pause) => {
    if (!document.hidden) await refresh().catch(complain);
    lookAfter(pause);
  };
  await refresh();
  lookAfter(seconds / 4);
  return () => look(SOONEST_SECONDS);
}
