// Employees, and the skills that there are.

import { get } from "./api.js";
import { searchBox } from "./paging.js";
import { avatar, badge, card, element, empty, facts, heading } from "./ui.js";
import { paramName, skillTitle } from "./words.js";

const EFFECTS = { none: ["只读", ""], repeatable: ["可以重做", "busy"], once: ["只做一次", "busy"] };

function employee({ name, aliases, skills, nodes_online: online }, specs) {
  const who = element("div", "grow", element("b", "", name), aliases.length && element("small", "", `也叫${aliases.join("、")}`));
  const titles = specs.filter((spec) => skills.includes(spec.name)).map((spec) => badge(skillTitle(spec)));
  return card("", element("div", "actions", avatar(name), who, online ? badge(`${online} 个节点在线`, "good") : badge("不在线", "bad")), element("div", "chips", ...titles));
}

function skill(spec) {
  const params = spec.params.filter((param) => !param.flows).map((param) => paramName(param) + (param.required ? "（必填）" : ""));
  const marks = element("span", "chips", spec.risk === "high" && badge("要审批", "warn"), spec.can_undo && badge("能撤销", "good"), badge(...EFFECTS[spec.effect]));
  const summary = element("summary", "item", element("span", "grow", element("b", "", skillTitle(spec)), " ", element("code", "quiet", spec.name)), marks);
  const about = facts([["说明", spec.description], ["可以这样说", spec.says.join("\n")], ["参数", params.join("、")], ["时限", `${spec.timeout} 秒`]]);
  return element("details", "skill", summary, about);
}

export async function show(container) {
  const [{ skills }, { employees }] = await Promise.all([get("/api/skills"), get("/api/employees")]);
  const list = element("div", "items");
  const draw = () => {
    const found = skills.filter((spec) => `${spec.name} ${spec.description}`.toLowerCase().includes(search.value.trim().toLowerCase()));
    list.replaceChildren(...(found.length ? found.map(skill) : [empty("没有这样的技能")]));
  };
  const search = searchBox("搜索技能", draw);
  draw();
  container.append(heading("员工和技能", "照办会做的事。员工是一组技能的名字，聊天里可以点名叫它。", search));
  if (employees.length) container.append(element("div", "tiles", ...employees.map((each) => employee(each, skills))));
  container.append(card(`${skills.length} 个技能`, list));
}
