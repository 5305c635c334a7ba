// The words of one frame that say how the page is worked, and not what it holds, each with its box.
() => {
  const CAPTIONS = "button, summary, label, legend, th, [role=button], [role=tab], [role=menuitem], [role=columnheader]";
  const RECORDS = "tr:has(> td), [role=row]:not(:has([role=columnheader])), [role=option], .el-select, .ant-select";
  const found = [];
  const keep = (el, text, box) => {
    const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    if (top === el) found.push({ text: text.trim(), box: [box.left, box.top, box.right, box.bottom] });
  };
  // On a card, what can be clicked is often a record's name.
  const isLink = (el) => getComputedStyle(el).cursor === "pointer" && !el.closest("[class*=card]");
  const isCaption = (el, text) => /[:：]\s*$/.test(text) || (!el.closest(RECORDS) && (el.closest(CAPTIONS) || isLink(el)));

  const walker = document.createTreeWalker(document.documentElement, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (walker.nextNode()) {
    const { data, parentElement: el } = walker.currentNode;
    if (!data.trim() || !isCaption(el, data)) continue;
    range.selectNodeContents(walker.currentNode);
    for (const box of range.getClientRects()) keep(el, data, box);
  }
  for (const el of document.querySelectorAll("input:is([type=button], [type=submit])"))
    keep(el, el.value, el.getBoundingClientRect());
  return found;
}
