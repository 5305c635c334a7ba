// The visible controls of one frame, or those that a selector picks, each with what a person would call it.
(selector) => {
  const BUTTONS = `button, a, summary, [onclick], input:is([type=button], [type=submit], [type=reset], [type=image]),
    [role=button], [role=link], [role=tab], [role=menuitem]`;
  const OPTIONS = "[role=option], .el-select-dropdown__item, .ant-select-item-option, .layui-form-select dd";
  const FIELDS = "input:not([type=hidden]), select, textarea, button[role=switch]";
  const PICKERS = "input[readonly], :is(.el-select, .ant-select:not(.ant-select-auto-complete), .layui-form-select) input";
  const PAGER = ":is([class*=pagin], [class*=pager], [class*=laypage])";
  const NEXT = "[class*=next]:not([class*=jump], [class*=quick])";
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, 200);
  const isDrawn = (el) => el.checkVisibility({ visibilityProperty: true }) && el.getClientRects().length > 0;
  const isTick = (el) => el.matches("input:is([type=radio], [type=checkbox])");
  // Ant Design repeats a list's options, without width, for screen readers.
  const isShown = (el) =>
    el.matches(OPTIONS) ? isDrawn(el) && el.offsetWidth > 0 : isDrawn(el) || (isTick(el) && [...el.labels].some(isDrawn));
  const ownText = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (!(node instanceof Element) || node.matches("select, textarea, script, style")) return "";
    return [...node.childNodes].map(ownText).join("");
  };
  const labelsOf = (el) => [...(el.labels ?? [])].map((label) => tidy(ownText(label))).filter(Boolean);
  const groupOf = (el) => {
    if (el.type !== "radio") return [el];
    if (el.name) return [...document.getElementsByName(el.name)].filter((it) => it.form === el.form);
    return [...(el.closest("[role=radiogroup], [class*=radio-group]")?.querySelectorAll("[type=radio]") ?? [el])];
  };

  // The words just before a field, as in a table cell to its left, unless another field comes between.
  const wordsBefore = (el) => {
    for (let node = el, depth = 0; node && depth < 6; node = node.parentElement, depth++) {
      for (let before = node.previousSibling; before; before = before.previousSibling) {
        if (before instanceof Element && !isDrawn(before)) continue;
        if (before.matches?.(`${FIELDS}, button`) || before.querySelector?.(`${FIELDS}, button`)) return "";
        const text = tidy(ownText(before));
        if (/[^\s*:：~-]/.test(text)) return text.length <= 30 ? text : "";
      }
    }
    return "";
  };

  const kindOf = (el) => {
    if (el.matches(OPTIONS)) return "option";
    if (el.matches("button[role=switch]")) return "checkbox";
    if (el.matches(BUTTONS) && !el.matches("select, textarea, input:not([type=button], [type=submit], [type=reset], [type=image])"))
      return el.matches("a, [role=link]") ? "link" : "button";
    if (el.matches("select")) return "select";
    if (isTick(el)) return el.type;
    if (el.matches(PICKERS)) return "picker";
    return el.matches(FIELDS) ? "text" : "button";
  };

  const describe = (el) => {
    const kind = kindOf(el);
    const labelledBy = el.getAttribute("aria-labelledby")?.split(" ").map((id) => document.getElementById(id)?.innerText);
    const spoken = [el.getAttribute("aria-label"), labelledBy?.join(" ")];
    let names = [el.innerText || (el.matches("input") ? el.value : ""), ...spoken, el.title, el.alt];
    const arrow = `${PAGER} :is(${NEXT}, ${NEXT} > *), a[rel=next]`;
    if (!/[\p{L}\p{N}]/u.test(names[0] ?? "") && el.matches(arrow)) names.unshift("下一页");
    let options = [];
    if (!["button", "link", "option"].includes(kind)) {
      const labels = kind === "radio" ? [] : labelsOf(el);
      const before = kind === "radio" ? wordsBefore(el.labels[0]?.contains(el) ? el.labels[0] : el) : wordsBefore(el);
      names = [...(labels.length ? labels : [before]), ...spoken, el.placeholder, el.title];
      if (kind === "select") options = [...el.options].map((option) => tidy(option.text));
      if (kind === "radio") options = groupOf(el).map((it) => labelsOf(it)[0] ?? (tidy(it.nextSibling?.data) || it.value));
    }
    const row = el.closest("tr, [role=row]");
    const href = el.matches("a[href]:not([onclick], [href^='#'], [href^='javascript'])") ? el.href : "";
    return {
      kind,
      names: names.map(tidy).filter(Boolean),
      code: el.getAttribute("name") ?? "",
      id: el.id,
      href,
      options,
      // Beside a frozen column, the other cells are there but hidden.
      row: row ? [...row.children].map((cell) => tidy(cell.innerText) || tidy(cell.textContent)) : [],
      disabled: el.closest(":disabled, [aria-disabled=true], .disabled, .is-disabled, [class*=-disabled]") !== null,
    };
  };

  const isPointer = (el) => el && getComputedStyle(el).cursor === "pointer";
  const looksClickable = (el) =>
    isPointer(el) && !isPointer(el.parentElement) && !el.closest("label") && !el.querySelector(`${BUTTONS}, ${FIELDS}`);
  const isControl = (el) =>
    el.matches(FIELDS) ? groupOf(el)[0] === el
      : el.matches(OPTIONS) || (el.matches(BUTTONS) ? !el.querySelector(BUTTONS) : looksClickable(el));
  const all = [...document.querySelectorAll(selector ?? "body *")];
  const elements = all.filter((el) => (selector || isControl(el)) && isShown(el));
  return { groups: elements.map(groupOf), controls: elements.map(describe) };
}
