// Building elements. Strings only ever become text nodes, never markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

export function button(className, action, ...children) {
  const node = Object.assign(element("button", className, ...children), { type: "button" });
  // The second half of a double click would hit whatever has just moved under the pointer.
  node.onclick = (event) => event.detail > 1 || action();
  return node;
}

export function decoration(className, text) {
  const node = element("span", className, text);
  node.setAttribute("aria-hidden", "true");
  return node;
}

export function avatar(name) {
  const letters = [...name];
  const tone = letters.reduce((sum, letter) => sum + letter.codePointAt(0), 0) % 5;
  return decoration(`avatar tone-${tone}`, letters[0]);
}

export const botAvatar = () => decoration("avatar bot");

export function time(at) {
  const date = new Date(at);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "long", day: "numeric" };
  return element("time", "", date.toLocaleString("zh-CN", { ...day, hour: "2-digit", minute: "2-digit" }));
}

const drawn = new WeakMap();

/** One child for each item. A child whose item is unchanged stays, with its focus, selection and open state. */
export function showList(parent, items, draw) {
  const old = drawn.get(parent) ?? new Map();
  const nodes = new Map();
  for (const item of items) {
    const key = JSON.stringify(item);
    nodes.set(key, old.get(key) ?? draw(item));
  }
  const focused = [...parent.children].findIndex((node) => node.contains(document.activeElement));
  for (const [key, node] of old) if (!nodes.has(key)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes.values()) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  if (!parent.contains(document.activeElement)) parent.children[focused]?.focus({ preventScroll: true });
  drawn.set(parent, nodes);
}
