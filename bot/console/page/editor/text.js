// A text with values in it. What is typed is only ever text; a value is a token that is inserted from a menu.

import { element } from "../ui.js";
import { sourceName, sourceOf } from "./sources.js";

export const partsOf = (value) => value?.$ ?? (value === undefined || value === null ? [] : [String(value)]);
export const computed = (cel) => ({ $: [{ cel }] });

export function token(sources, cel) {
  const node = Object.assign(element("span", "token", sourceName(sources, cel)), { contentEditable: "false", title: cel });
  node.dataset.cel = cel;
  return node;
}

function partsIn(node) {
  if (node.nodeType === Node.TEXT_NODE) return [node.data];
  if (node.dataset.cel) return [{ cel: node.dataset.cel }];
  return node.nodeName === "BR" ? ["\n"] : [...node.childNodes].flatMap(partsIn);
}

export function textControl(value, sources, onChange, { label, isLong, use }) {
  const node = element("div", `input rich ${isLong ? "long" : ""}`, ...partsOf(value).map((part) => (part.cel ? token(sources, part.cel) : part)));
  Object.assign(node, { contentEditable: "plaintext-only", role: "textbox", ariaLabel: label, ariaMultiLine: String(isLong) });
  let caret;

  function report() {
    const parts = partsIn(node).filter(Boolean);
    // A browser ends the last line with a break of its own.
    if (typeof parts.at(-1) === "string") parts.push(parts.pop().replace(/\n+$/, ""));
    const [first, ...rest] = parts.filter(Boolean);
    // On its own a value would keep its type, and a text is wanted.
    const isFigure = first?.cel && !rest.length && ["integer", "number", "boolean"].includes(sourceOf(sources, first.cel)?.kind);
    onChange(isFigure ? computed(`string(${first.cel})`) : parts.some((part) => part.cel) ? { $: [first, ...rest] } : parts.join(""));
  }

  function insert(source) {
    const added = token(sources, source.cel);
    use(source);
    if (caret && node.contains(caret.endContainer) && !caret.endContainer.parentElement.closest(".token")) {
      caret.collapse(false);
      caret.insertNode(added);
    } else node.append(added);
    node.focus();
    getSelection().collapse(added.parentNode, [...added.parentNode.childNodes].indexOf(added) + 1);
    report();
  }

  node.oninput = report;
  node.onblur = () => (caret = getSelection().rangeCount ? getSelection().getRangeAt(0).cloneRange() : undefined);
  node.onkeydown = (event) => {
    if (event.key === "Enter" && !isLong && !event.isComposing) event.preventDefault();
  };
  return { node, insert };
}
