// The open chat's messages, the scroll position, and the hint that the bot is at work.

import * as api from "./api.js";
import { $, showList } from "./dom.js";
import { asSeen, messageView } from "./message.js";
import { chat, isAnswerDue, person, state } from "./state.js";

const WORKING_MILLISECONDS = 120_000;
const NEAR_END_PIXELS = 40;

const WELCOME = {
  group: "报表、邮件这类事，在群里说一句就行。拿不准的我会先问，有风险的会先请人批准。",
  direct: "这里是你和我的单聊。不方便发到群里的结果和审批，也会送到这里。",
  nobody: '还没有人能在网页上说话。请在 zhaoban.toml 里给一位联系人加上 accounts = ["web:账号"]，再重启照办。',
};

let isFollowing = true;
let lastTop = 0;
let lastId;
let workingTimer;

export function scrollToEnd() {
  isFollowing = true;
  $("newest").hidden = true;
  $("scroller").scrollTop = $("scroller").scrollHeight;
  lastTop = $("scroller").scrollTop;
}

function setWorking(isWorking) {
  $("working").hidden = !isWorking;
  clearTimeout(workingTimer);
  if (isWorking) workingTimer = setTimeout(setWorking, WORKING_MILLISECONDS, false);
}

async function click(value) {
  $("problem").textContent = "";
  setWorking(true);
  scrollToEnd();
  try {
    await api.click(chat().id, person().id, value);
  } catch (error) {
    setWorking(false);
    $("problem").textContent = `${error.message}请再点一次。`;
  }
}

export function showThread() {
  const messages = state.messages ?? [];
  const last = messages.at(-1);
  $("welcome").hidden = Boolean(person()) && state.messages?.length !== 0;
  $("welcome-text").textContent = WELCOME[!person() ? "nobody" : chat().isDirect ? "direct" : "group"];
  $("older").hidden = messages.length < api.HISTORY_LIMIT;
  showList($("messages"), messages.map(asSeen), (message) => messageView(message, click));
  if (last?.id === lastId) return;
  lastId = last?.id;
  setWorking(isAnswerDue());
  if (isFollowing || !last) scrollToEnd();
  else $("newest").hidden = false;
}

export function setUpThread() {
  const scroller = $("scroller");
  scroller.onscroll = () => {
    // Content that grows also moves the end away, so only scrolling up counts as leaving it.
    if (scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PIXELS) {
      isFollowing = $("newest").hidden = true;
    } else if (scroller.scrollTop < lastTop) {
      isFollowing = false;
    }
    lastTop = scroller.scrollTop;
  };
  $("newest").onclick = scrollToEnd;
  // A chart that loads and a keyboard that opens both move the end.
  const observer = new ResizeObserver(() => isFollowing && scrollToEnd());
  observer.observe(scroller);
  observer.observe($("thread"));
}
