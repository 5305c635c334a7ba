// The bot's message that the next one replies to.

import { $ } from "./dom.js";
import { changes, chat } from "./state.js";

let quoted = null;

export const quoteKey = () => quoted?.key;

export function forgetQuote() {
  quoted = null;
  $("quoted").hidden = true;
}

export function quote({ key, text, files }) {
  quoted = { key, chat: chat().id };
  $("quoted-text").textContent = `引用：${text || files[0]?.name}`;
  $("quoted").hidden = false;
  $("text").focus();
}

export function setUpQuote() {
  $("unquote").onclick = forgetQuote;
  changes.addEventListener("choice", () => quoted?.chat === chat().id || forgetQuote());
}
