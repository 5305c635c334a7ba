// Writing and sending.

import * as api from "./api.js";
import { $ } from "./dom.js";
import { forgetQuote, quoteKey } from "./quote.js";
import { chat, person } from "./state.js";
import { scrollToEnd } from "./thread.js";

// Safari ends the composition before it reports the Enter that ended it; only this code tells.
const IME_KEY_CODE = 229;

/** A send without an answer may have arrived, so the same message keeps its id and time until one comes. */
const unanswered = new Map();
let attached = null;
let isSending = false;

// crypto.randomUUID() is missing on plain HTTP.
const freshId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function showComposer() {
  $("composer").hidden = !person();
  $("attached").hidden = !attached;
  $("attached-name").textContent = attached?.name ?? "";
  $("send").disabled = isSending || !(attached || $("text").value.trim());
}

function fitText() {
  $("text").style.height = "auto";
  $("text").style.height = `${$("text").scrollHeight}px`;
  showComposer();
}

export function fillIn(text) {
  $("text").value = text;
  $("text").focus();
  fitText();
}

/** Says whether the message was taken. */
export async function send(text, file, quote) {
  if (isSending || !person()) return false;
  const key = JSON.stringify([chat().id, person().id, text, quote, file?.name, file?.size, file?.lastModified]);
  // Only a repeat gives its time, for a copy that was restored meanwhile and does not know its id.
  const sending = unanswered.get(key) ?? { id: freshId() };
  unanswered.set(key, { time: Date.now() / 1000, ...sending });
  isSending = true;
  $("problem").textContent = "";
  showComposer();
  scrollToEnd();
  try {
    await api.say(chat().id, { ...sending, sender: person().id, text, ...(quote && { quote }) }, file);
    unanswered.delete(key);
    return true;
  } catch (error) {
    $("problem").textContent = error.status ? `发送失败：${error.message}` : "发送失败：连不上照办。可以再发一次，不会办两遍。";
    return false;
  } finally {
    isSending = false;
    showComposer();
  }
}

function attach(file) {
  attached = file;
  $("file").value = "";
  showComposer();
  $("text").focus();
}

async function submit(event) {
  event.preventDefault();
  const [typed, file, quote] = [$("text").value, attached, quoteKey()];
  if ($("send").disabled || !(await send(typed.trim(), file, quote))) return;
  // Whatever was added in the meantime stays.
  if (attached === file) attached = null;
  if (quoteKey() === quote) forgetQuote();
  const now = $("text").value;
  fillIn(now.startsWith(typed) ? now.slice(typed.length) : now);
}

export function setUpComposer() {
  $("composer").onsubmit = submit;
  $("text").oninput = fitText;
  $("text").onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== IME_KEY_CODE) submit(event);
  };
  $("attach").onclick = () => $("file").click();
  $("file").onchange = () => attach($("file").files[0]);
  $("detach").onclick = () => attach(null);
}
