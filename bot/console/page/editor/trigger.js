// When a rule acts: its source, its condition, its hours and its limits.

import { attempt, card, element, field, input, select } from "../ui.js";
import { conditionControl } from "./conditions.js";
import { eventSources } from "./events.js";
import { failureField, folded } from "./inspector.js";
import { put } from "./sheet.js";

const COOLDOWNS = [["", "不限"], ["10m", "10 分钟"], ["1h", "1 小时"], ["1d", "1 天"], ["7d", "7 天"]];
const FORMULAS = '公式还能看历史、让模型判断：fell("销售额", 20, 3) 是连续 3 天每天降 20% 以上；text.judge(payload.内容, "是不是投诉")。';

/** Controls that are tied to a key of `owner`. */
function tiedTo(owner, changed) {
  const box = (key, type, properties) => {
    const node = input(type, { value: owner[key] ?? "", ...properties });
    node.oninput = () => changed(put(owner, key, type === "number" && node.value ? node.valueAsNumber : node.value.trim()));
    return node;
  };
  const menu = (key, options) => {
    const now = String(owner[key] ?? "");
    const node = select(options.some((each) => [each].flat()[0] === now) ? options : [...options, now], now);
    return Object.assign(node, { onchange: () => changed(put(owner, key, node.value)) });
  };
  return { box, menu };
}

function activeFields(sheet) {
  const active = { ...sheet.draft.active };
  const { box, menu } = tiedTo(active, () => sheet.changed(put(sheet.draft, "active", active)));
  const day = (key, ariaLabel) => box(key, String(active[key] ?? "").length > 10 ? "text" : "date", { ariaLabel });
  return [
    field("哪些天", menu("days", [["", "每天"], ["workdays", "只在工作日"], ["days_off", "只在休息日"]])),
    field("几点到几点", box("hours", "text", { placeholder: "全天；或写 09:00-18:00" })),
    field("起止日期", element("div", "range", day("from", "从哪天起"), "至", day("to" in active ? "to" : "until", "到哪天止"))),
  ];
}

/** `known` is {sources, events()}: the names of the sources, and the latest events of the one that is chosen. */
export async function showTrigger(container, sheet, known) {
  const { draft } = sheet;
  const { box, menu } = tiedTo(draft, () => sheet.changed());
  const condition = element("div", "tight");
  const showCondition = async () => {
    const events = await known.events();
    const note = events.length ? "不加条件，就是每条事件都处理。" : "这个来源还没有事件。收到之后，它的字段就能直接选；现在可以选「其中的某一项」自己写。";
    const control = conditionControl(draft, { sources: eventSources({}, events), use() {}, formulas: FORMULAS }, () => sheet.changed());
    condition.replaceChildren(control, element("small", "", note));
  };
  const names = Object.assign(element("datalist", "", ...known.sources.map((name) => new Option(name))), { id: "event-sources" });
  const source = box("source", "text", { placeholder: "选一个，或写新的名字", onchange: () => attempt(showCondition) });
  source.setAttribute("list", names.id);
  const enabled = Object.assign(element("input", ""), { type: "checkbox", checked: draft.enabled !== false });
  enabled.onchange = () => sheet.changed(put(draft, "enabled", enabled.checked ? undefined : false));
  await showCondition();

  const form = (...fields) => element("div", "form", ...fields);
  const about = form(
    field("规则名称", box("name", "text", { placeholder: "比如 大额退款", disabled: Boolean(sheet.name) })),
    field("说明", box("description", "text", { placeholder: "可以不填" })),
    field("事件来源", source, "别的系统推送、文件夹或定时查询送来的事件。"),
    names,
    element("label", "", enabled, " 启用"),
  );
  const limits = form(
    field("同一个对象多久内只处理一次", menu("cooldown", COOLDOWNS)),
    field("每小时最多处理几条", box("cap", "number", { min: 1, placeholder: "默认" })),
    field("优先级", box("priority", "number", { placeholder: 0 }), "一条事件符合好几条规则时，只按数字最大的那条处理。"),
    field("负责人", menu("owner", [["", "管理员"], ...sheet.palette.names.contact]), "按这个人的权限执行，出了问题也找这个人。"),
    folded("生效时间", Boolean(draft.active), ...activeFields(sheet)),
    folded("更多", false, failureField(sheet), field("模型的把握低于多少就请人来定", box("confidence", "number", { min: 0, max: 1, step: 0.05, placeholder: 0.8 }))),
  );
  container.append(element("div", "columns", element("div", "stack", card("什么事件", about), card("满足什么条件", condition)), card("频率和负责人", limits)));
}
