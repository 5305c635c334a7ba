// Sentences that were not understood, and what has been taught.

import { get, post, remove } from "./api.js";
import { actions, attempt, badge, button, card, dialog, element, empty, field, heading, input, live, toast, when } from "./ui.js";

const KINDS = { example: ["例句", "good"], alias: ["别名", "busy"], ignored: ["已忽略", ""] };

export async function show(container, _parts, signal) {
  const names = [...new Set(Object.values(await get("/api/names")).flat())];

  async function teach(kind, said, means) {
    const { reading } = await post("/api/lessons", { kind, said, means });
    toast(kind === "ignored" ? "已忽略" : `学会了：“${said}”就是${reading}`);
    await refresh();
  }

  function askForExample(text = "") {
    const [said, means] = [input("text", { value: text, required: true }), input("text", { required: true, autofocus: Boolean(text), placeholder: "把上周的销售数据整理成报表" })];
    const form = element("div", "form", field("有人说", said), field("就当作是说", means, "写一句照办已经听得懂的话。权限和审批照旧按说话的人算。"));
    dialog("教一个例句", form, { label: "教给照办", submit: () => teach("example", said.value, means.value) });
  }

  function askForAlias(text = "") {
    const [said, means] = [input("text", { required: true, placeholder: "比如：流水" }), input("text", { required: true, placeholder: "比如：销售" })];
    const list = Object.assign(element("datalist", "", ...names.map((name) => new Option(name))), { id: "known-names" });
    means.setAttribute("list", list.id);
    const sentence = text && element("p", "notice", text);
    if (sentence) sentence.onpointerup = () => (said.value = getSelection().toString().trim() || said.value);
    const form = element("div", "form", sentence, field("这个词", said, text && "也可以直接在上面的句子里选中它。"), field("指的是", means, "联系人、群、员工、数据、列或取值的名字。"), list);
    dialog("教一个别名", form, { label: "教给照办", submit: () => teach("alias", said.value, means.value) });
  }

  function sentence({ text, count, at, person, place, was_asked_back: wasAskedBack, suggestions, aliases }) {
    const guess = (label, words, ...lesson) => button("guess", () => attempt(() => teach(...lesson)), element("b", "", label), words);
    const guesses = [
      ...Object.entries(aliases).map(([word, name]) => guess("记作别名", `“${word}”就是${name}`, "alias", word, name)),
      ...suggestions.map((means) => guess("记作例句", means, "example", text, means)),
    ];
    return element(
      "div",
      "sentence",
      element("div", "actions", element("b", "grow", text), count > 1 && badge(`${count} 次`), wasAskedBack ? badge("追问过", "busy") : badge("没听懂", "warn")),
      element("small", "", `${person} · ${place} · `, when(at)),
      ...guesses,
      actions(button("button small", () => askForExample(text), "教成例句"), button("button small", () => askForAlias(text), "教一个别名"), button("button small", () => attempt(() => teach("ignored", text)), "忽略")),
    );
  }

  function lesson({ id, kind, said, means, person, at }) {
    const words = element("span", "grow", element("b", "", said), means && element("span", "why", `→ ${means}`), element("small", "", person ?? "管理员", " · ", when(at)));
    return element("div", "item", badge(...KINDS[kind]), words, button("button small", () => attempt(() => remove(`/api/lessons/${id}`).then(refresh), "已删除"), "删除"));
  }

  const body = element("div", "columns");
  const draw = ([{ sentences }, { lessons }]) =>
    body.replaceChildren(
      card("最近的话", sentences.length ? element("div", "items", ...sentences.map(sentence)) : empty("都听懂了", "没听懂的，或者追问了才明白的话，会出现在这里。")),
      card("教过的", lessons.length ? element("div", "items", ...lessons.map(lesson)) : empty("还没有教过", "教了马上生效，随时可以删。")),
    );
  container.append(heading("没听懂的话", "教一次，以后大家这样说，照办就懂了。", button("button", askForExample, "加例句"), button("button", askForAlias, "加别名")), body);
  const refresh = await live(signal, () => Promise.all([get("/api/misunderstood"), get("/api/lessons")]), draw, 10);
}
