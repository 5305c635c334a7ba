// The steps as a graph, beside the form of the one that is chosen.

import { attempt, button, element, empty, input } from "../ui.js";
import { skillTitle, valueName } from "../words.js";
import { effectBadge, inspector, labelOf } from "./inspector.js";
import { sourceName, sourcesFor, stepName } from "./sources.js";
import { partsOf } from "./text.js";

const SHELVES = { data: "数据和报表", report: "数据和报表", chat: "通知", mail: "通知", web: "网页和文字", text: "网页和文字", browser: "网页和文字", file: "文件" };

export function faultInWords(sheet, { message, step, param }) {
  const params = step ? sheet.spec(sheet.step(step)?.skill).params : Object.entries(sheet.draft?.params ?? {}).map(([name, each]) => ({ ...each, name }));
  // A line means nothing to someone who is looking at a form.
  const why = sheet.draft ? message.replace(/^YAML 第 \d+ 行：/, "") : message;
  return param ? `「${labelOf(params.find((each) => each.name === param) ?? { name: param })}」${why}` : why;
}

function summary(step, sources) {
  const said = (value) => {
    if (value?.$) return partsOf(value).map((part) => (part.cel ? `〔${sourceName(sources, part.cel).split(" · ").at(-1)}〕` : part)).join("");
    if (Array.isArray(value)) return value.map(said).join("、");
    return value?.$unfinished ? "" : typeof value === "object" ? Object.values(value ?? {}).map(said).join("、") : valueName(value);
  };
  return [step.when && "有条件", step.for_each && "逐项", ...Object.values(step.params).map(said)].filter(Boolean).join("，").replace(/\s+/g, " ").slice(0, 60);
}

function picker(sheet, above, add, cancel) {
  const search = input("search", { placeholder: "搜索技能", ariaLabel: "搜索技能" });
  const between = Object.assign(element("input", ""), { type: "checkbox", checked: true });
  const hasFollowers = Boolean(above && sheet.followers(above).length);
  const list = element("div", "tight");
  const shelfOf = (spec) => (spec.workflow ? "别的流程" : (SHELVES[spec.name.split(".")[0]] ?? "公司的技能"));
  const draw = () => {
    const wanted = search.value.trim().toLowerCase();
    const skills = sheet.palette.skills.filter((spec) => spec.offered && spec.name !== sheet.name && `${spec.name} ${spec.description}`.toLowerCase().includes(wanted));
    const shelves = [...new Set([...Object.values(SHELVES), "公司的技能", "别的流程"])].flatMap((shelf) => {
      const entries = skills
        .filter((spec) => shelfOf(spec) === shelf)
        .map((spec) => Object.assign(button("palette-skill", () => add(spec.name, hasFollowers && between.checked), element("span", "grow", skillTitle(spec)), spec.risk === "high" && effectBadge(spec)), { title: spec.name }));
      return entries.length ? [element("h3", "", shelf), element("div", "palette", ...entries)] : [];
    });
    list.replaceChildren(...(shelves.length ? shelves : [empty("没有这样的技能")]));
  };
  search.oninput = draw;
  draw();
  const title = above ? `在「${stepName(sheet, above)}」后面做什么？` : "第一步做什么？";
  const head = element("div", "inspector-head", element("h2", "grow", title), above && button("button small", cancel, "取消"));
  return element("div", "form", head, hasFollowers && element("label", "", between, " 插在中间（不勾就另起一个分支）"), search, list);
}

/** `given()` are the sources that every step has. `chosen` is the id of the step to show first. */
export async function showSteps(container, sheet, given, signal, chosen) {
  const { createGraph } = await import("../graph.js"); // Large, and the lists do without it.
  if (signal.aborted) return;
  const canvas = element("div", "canvas");
  const panel = element("section", "card inspector");
  const adder = button("button choice add-step", () => showPicker(reveal()), "＋ 添加步骤");
  const another = button("button choice add-another", () => showPicker(reveal()), "＋ 在它后面加一步");
  const blank = element("div", "blank", empty("还没有步骤", "从技能里选一个，作为第一步。"));
  container.append(element("div", "bench", element("div", "stage", canvas, blank, adder), panel));
  let step = sheet.step(chosen) ?? sheet.steps[0];

  const reveal = () => matchMedia("(max-width: 999px)").matches && setTimeout(() => panel.scrollIntoView({ behavior: "smooth", block: "start" }));
  const linking = (change) => (from, to) => attempt(() => choose(step, change.call(sheet, sheet.step(from), sheet.step(to))));
  const graph = createGraph(canvas, {
    signal,
    direction: "down",
    onSelect: (id) => choose(sheet.step(id), reveal()),
    onConnect: linking(sheet.connect),
    onDisconnect: linking(sheet.disconnect),
  });

  function paint() {
    const faultsOf = (each) => sheet.faults.filter((fault) => fault.step === each?.id && fault.step);
    const nodes = sheet.steps.map((each) => {
      const [fault] = faultsOf(each);
      const note = fault ? faultInWords(sheet, fault) : summary(each, sourcesFor(sheet, each, given()));
      return { id: each.id, title: skillTitle(sheet.spec(each.skill)), note, tone: fault ? "bad" : "", after: each.after };
    });
    graph.draw(nodes);
    graph.select(step?.id);
    blank.hidden = nodes.length > 0;
    panel.querySelector(".step-faults")?.replaceChildren(...faultsOf(step).map((fault) => element("p", "", faultInWords(sheet, fault))));
  }

  function remove() {
    const [above] = step.after;
    sheet.remove(step);
    choose(sheet.step(above) ?? sheet.steps[0]);
  }

  function showPicker() {
    panel.replaceChildren(picker(sheet, step, (skill, isBetween) => choose(sheet.add(skill, step, isBetween)), () => choose(step)));
  }

  function choose(next) {
    step = next;
    if (step) panel.replaceChildren(inspector(sheet, step, given(), { redraw: () => choose(step), remove }), another);
    else showPicker();
    paint();
  }

  sheet.addEventListener("change", paint, { signal });
  choose(step);
}
