// What the editors of workflows and rules share: the heading, the tabs, the faults, the YAML, and publishing.

import "./styles.js";
import { get, put, remove } from "../api.js";
import { actions, address, attempt, badge, button, card, dialog, element, go, input, link, toast } from "../ui.js";
import { stepName } from "./sources.js";
import { faultInWords } from "./steps.js";
import { difference, showVersions } from "./versions.js";

function showYaml(container, sheet) {
  const box = input("textarea", { value: sheet.text, spellcheck: false, ariaLabel: "YAML", wrap: "off", oninput: () => sheet.changed((sheet.text = box.value)) });
  box.classList.add("code", "yaml");
  container.append(card("", element("small", "", "这就是工作区里的那个文件。在这里改、在表单里改、直接改文件，都是一回事。"), box));
}

/** `kind` is {noun, path(name), titleKey, tools, tabs}, and a tab is {name, title, show(container, signal, step), isForm}. */
export async function showFrame(container, sheet, kind, first, signal) {
  const tabs = [
    ...kind.tabs,
    { name: "yaml", title: "YAML", show: (body) => showYaml(body, sheet) },
    sheet.name && { name: "versions", title: "版本", show: (body) => showVersions(body, sheet, kind.path(sheet.name), reopen) },
  ].filter(Boolean);
  const [title, state, body] = [element("h1", ""), element("div", "actions"), element("div", "stack")];
  const faults = Object.assign(element("div", "faults notice bad"), { role: "alert" });
  const bar = Object.assign(element("div", "editor-tabs"), { role: "tablist" });
  let current;
  let visit = new AbortController();
  let isAsked = false;

  async function open(tab, step) {
    if (tab.name === "yaml") await sheet.toText();
    else if (tab.isForm) await sheet.toDraft();
    if (signal.aborted) return;
    visit.abort();
    visit = new AbortController();
    current = tab;
    history.replaceState(null, "", address(sheet.kind, sheet.name ?? "", tab.name));
    bar.replaceChildren(...tabs.map((each) => Object.assign(button("", () => attempt(() => open(each)), each.title), { role: "tab", ariaSelected: String(each === tab) })));
    const page = element("div", "stack");
    body.replaceChildren(page);
    paint();
    await tab.show(page, visit.signal, step);
  }

  function paint() {
    title.textContent = (sheet.draft ? sheet.draft[kind.titleKey] : title.textContent) || sheet.name || `新${kind.noun}`;
    const standing = sheet.isChanged || !sheet.name ? badge("还没有发布", "warn") : sheet.faults.length ? badge("有问题", "bad") : badge("已发布", "good");
    state.replaceChildren(link("crumb", [sheet.kind], `‹ 全部${kind.noun}`), standing, sheet.isChanged ? button("plain", discard, "放弃修改") : "");
    // Until someone asks, a step's fault shows only on the step, so that the page keeps still while they type.
    isAsked &&= sheet.faults.length > 0;
    const shown = isAsked || current?.name === "yaml" ? sheet.faults : [];
    faults.replaceChildren(...shown.map(faultLine));
    body[current?.name === "yaml" ? "after" : "before"](faults);
  }

  function faultLine(fault) {
    const step = sheet.step(fault.step);
    const where = step ? button("plain", () => open(tabs.find((tab) => tab.name === "steps"), step.id), stepName(sheet, step)) : fault.step && `步骤 ${fault.step}：`;
    return element("p", "", where, faultInWords(sheet, fault));
  }

  async function isSound() {
    const found = await sheet.check();
    isAsked = true;
    paint();
    if (found.length) faults.scrollIntoView({ block: "nearest" });
    return !found.length;
  }

  function reopen(name = sheet.name) {
    sheet.forget();
    if (signal.aborted) return;
    history.replaceState(null, "", address(sheet.kind, name ?? "", current.name));
    dispatchEvent(new HashChangeEvent("hashchange"));
  }

  async function discard() {
    if (await dialog("放弃修改？", element("p", "", "没有发布的修改都会丢掉。"), { label: "放弃", isDangerous: true })) reopen();
  }

  async function publish() {
    if (!(await isSound())) return;
    const text = await sheet.written();
    const name = sheet.name ?? (await sheet.peek()).name;
    const send = async (base) => {
      const { version } = await put(kind.path(name), { text, base });
      toast(`已发布第 ${version} 版。`);
      reopen(name);
    };
    try {
      await send(sheet.base);
    } catch (error) {
      if (error.status !== 409 || !sheet.name) throw error;
      const theirs = await get(kind.path(name)).catch((missing) => (missing.status === 404 ? { text: "", base: null } : Promise.reject(missing)));
      const note = element("p", "", `${error.message}仍然发布的话，下面标红的内容会被你的换掉，但还能在「版本」里找回。`);
      await dialog("有人改过它", element("div", "tight", note, difference(theirs.text, text)), { label: "仍然发布", isDangerous: true, submit: () => send(theirs.base) });
    }
  }

  async function drop() {
    const note = element("p", "", `删除后它马上不能再用。以后新建同名的${kind.noun}，还能在「版本」里找回。`);
    if (!(await dialog(`删除「${title.textContent}」？`, note, { label: "删除", isDangerous: true, submit: () => remove(kind.path(sheet.name)) }))) return;
    sheet.forget();
    go(sheet.kind);
  }

  const tool = (className, text, work) => {
    const node = button(className, async () => {
      node.disabled = true;
      await attempt(work);
      node.disabled = false;
    }, text);
    return node;
  };
  const tools = actions(
    sheet.name && tool("button danger", "删除", drop),
    tool("button", "检查", async () => (await isSound()) && toast("检查过了，没有问题。")),
    ...kind.tools.map(([text, work]) => tool("button", text, async () => (await isSound()) && work(await sheet.peek()))),
    tool("button primary", "发布", publish),
  );
  container.classList.add("editor");
  container.append(element("div", "page-head", element("div", "grow", state, title), tools), bar, body);
  sheet.addEventListener("change", paint, { signal });
  signal.addEventListener("abort", () => visit.abort());
  addEventListener("beforeunload", (event) => sheet.isChanged && event.preventDefault(), { signal });
  try {
    await sheet.toDraft();
  } catch (error) {
    if (error.status !== 400) throw error;
    first = first === "versions" ? first : "yaml";
    if (!(await sheet.check()).length) toast(error.message);
  }
  paint();
  await open(tabs.find((tab) => tab.name === first) ?? tabs[0]);
  if (sheet.name) isSound();
  else if (sheet.isChanged) sheet.check();
}
