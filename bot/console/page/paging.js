// A list that the server gives a stretch at a time. A search may need many stretches to fill one page.

import { actions, button, element, empty, input, when } from "./ui.js";

const TYPING_MILLISECONDS = 250;

export function searchBox(placeholder, onChange, value = "") {
  const box = input("search", { placeholder, ariaLabel: placeholder, maxLength: 200, value });
  let timer;
  box.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(onChange, TYPING_MILLISECONDS);
  };
  return box;
}

/** One of several. Each option is a pair of a value and its text. */
export function tabs(options, value, onChange) {
  const node = element("div", "chips tabs");
  const choose = (chosen) => {
    node.value = chosen;
    options.forEach(([each], index) => (node.children[index].ariaPressed = String(each === chosen)));
  };
  node.append(...options.map(([each, text]) => button("chip", () => onChange(choose(each)), text)));
  choose(value);
  return node;
}

/** `load(before, limit)` gives `{items, next, reached}`, and `draw(items)` a node. `restart()` begins again. */
export function pagedList(signal, { size, load, draw, nothing }) {
  const [body, foot] = [element("div", ""), element("div", "more")];
  let search = 0;

  async function fill(items, before) {
    const mine = ++search;
    const wanted = items.length + size;
    const isStale = () => signal.aborted || mine !== search;
    try {
      do {
        const page = await load(before, wanted - items.length);
        if (isStale()) return;
        if (page.items.length || !items.length) body.replaceChildren(...((items = [...items, ...page.items]).length ? [draw(items)] : []));
        before = page.next;
        foot.replaceChildren(element("p", "quiet", "正在往前找", ...(page.reached ? ["，已经查到 ", when(page.reached)] : []), "…"));
      } while (before && items.length < wanted);
      if (!items.length) body.replaceChildren(empty(...nothing()));
      foot.replaceChildren(actions(before && button("button", () => fill(items, before), "再看一些")));
    } catch (error) {
      if (!isStale()) foot.replaceChildren(element("p", "error", error.message), button("button", () => fill(items, before), "再试一次"));
    }
  }

  return { node: element("section", "card", body, foot), restart: () => fill([]) };
}
