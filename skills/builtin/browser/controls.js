// The visible controls of one frame, or those that a selector picks, each with what a person would call it.
(selector) => {
  const BUTTONS = `button, a, summary, [onclick], input:is([type=button], [type=submit], [type=reset], [type=image]),
    [role=button], [role=link], [role=tab], [role=menuitem]`;
  const OPTIONS = "[role=option], .el-select-dropdown__item, .ant-select-item-option, .layui-form-select dd";
  const FIELDS = "input:not([type=hidden]), select, textarea";
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, 200);
  const isDrawn = (el) => el.checkVisibility({ visibilityProperty: true }) && el.getClientRects().length > 0;
  const isTick = (el) => el.matches("input:is([type=radio], [type=checkbox])");
  const isShown = (el) => isDrawn(el) || (isTick(el) && [...el.labels].some(isDrawn));
  const ownText = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (!(node instanceof Element) || node.matches("select, textarea, script, style")) return "";
    return [...node.childNodes].map(ownText).join("");
  };
  const labelsOf = (el) => [...(el.labels ?? [])].map((label) => tidy(ownText(label))).filter(Boolean);
  const groupOf = (el) =>
    el.type === "radio" && el.name ? [...document.getElementsByName(el.name)].filter((it) => it.form === el.form) : [el];

  // The words just before a field, as in a table cell to its left, unless another field comes between.
  const wordsBefore = (el) => {
    for (let node = el, depth = 0; node && depth < 6; node = node.parentElement, depth++) {
      for (let before = node.previousSibling; before; before = before.previousSibling) {
        if (before instanceof Element && !isDrawn(before)) continue;
        if (before.matches?.(`${FIELDS}, button`) || before.querySelector?.(`${FIELDS}, button`)) return "";
        const text = tidy(ownText(before));
        if (/[^\s*:：]/.test(text)) return text.length <= 30 ? text : "";
      }
    }
    return "";
  };

  const kindOf = (el) => {
    if (el.matches(OPTIONS)) return "option";
    if (el.matches(BUTTONS) && !el.matches("select, textarea, input:not([type=button], [type=submit], [type=reset], [type=image])"))
      return el.matches("a, [role=link]") ? "link" : "button";
    if (el.matches("select")) return "select";
    if (isTick(el)) return el.type;
    if (el.matches("input[readonly]")) return "picker";
    return el.matches(FIELDS) ? "text" : "button";
  };

  const describe = (el) => {
    const kind = kindOf(el);
    const labelledBy = el.getAttribute("aria-labelledby")?.split(" ").map((id) => document.getElementById(id)?.innerText);
    const spoken = [el.getAttribute("aria-label"), labelledBy?.join(" ")];
    let names = [el.innerText || (el.matches("input") ? el.value : ""), ...spoken, el.title, el.alt];
    const arrow = `:is([class*=pagin], [class*=pager], [class*=laypage]) :is([class*=next], [class*=next] > *), a[rel=next]`;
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
      row: row ? [...row.children].map((cell) => tidy(cell.innerText)) : [],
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
