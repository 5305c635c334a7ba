// Keeps the page in step with the coordinator.

import * as api from "./api.js";
import { setUpComposer, showComposer } from "./composer.js";
import { $ } from "./dom.js";
import { setUpDrawers } from "./drawers.js";
import { showExamples } from "./examples.js";
import { askForToken, takeTokenFromLink } from "./login.js";
import { showMails } from "./mails.js";
import { setUpMicrophone } from "./microphone.js";
import { setUpQuote } from "./quote.js";
import { showSidebar } from "./sidebar.js";
import { changes, chat, chats, markRead, state } from "./state.js";
import { setUpThread, showThread } from "./thread.js";

const RETRY_MILLISECONDS = 1500;

function show() {
  $("login").hidden = true;
  $("app").hidden = false;
  for (const showPart of [showSidebar, showExamples, showMails, showComposer, showThread]) showPart();
}

/** The version covers every chat, so one long poll also tells when to look at the others. */
async function followChat(signal) {
  const { id } = chat();
  const others = chats().filter((each) => each.id !== id);
  for (let seen = ""; !signal.aborted; ) {
    const { messages, version } = await api.history(id, seen, signal);
    if (version === seen || signal.aborted) continue;
    seen = version;
    state.messages = messages;
    markRead(id, messages.at(-1)?.at ?? "");
    show();
    await Promise.all([
      state.mails && api.mails().then((mails) => (state.mails = mails)),
      ...others.map(async (other) => state.newest.set(other.id, (await api.newest(other.id))?.at)),
    ]);
    show();
  }
}

async function follow() {
  [state.directory, state.mails] = await Promise.all([api.directory(), api.mails()]);
  $("connection").hidden = true;
  if (!chat()) return show();
  for (;;) {
    const choice = new AbortController();
    changes.addEventListener("choice", () => choice.abort(), { signal: choice.signal });
    try {
      await followChat(choice.signal);
    } catch (error) {
      if (!choice.signal.aborted) throw error;
    } finally {
      choice.abort();
    }
  }
}

async function stayConnected() {
  for (;;) {
    try {
      return await follow();
    } catch (error) {
      if (!(error instanceof api.ApiError)) throw error;
      if (error.status === 401) {
        await askForToken();
      } else {
        $("connection").textContent = `${error.message}正在自动重连…`;
        $("connection").hidden = false;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
  }
}

takeTokenFromLink();
// A link pasted into this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => takeTokenFromLink() && location.reload());
changes.addEventListener("choice", show);
setUpDrawers();
setUpThread();
setUpComposer();
setUpQuote();
setUpMicrophone();
stayConnected();
