// Saying a message instead of typing it. The coordinator decides when the sentence is over, and sends it in.

import { $ } from "./dom.js";
import { forgetQuote, quoteKey } from "./quote.js";
import { changes, chat, person } from "./state.js";
import { scrollToEnd } from "./thread.js";

const PROBLEMS = {
  NotAllowedError: "浏览器不让这个页面用麦克风，请在地址栏里允许。",
  NotFoundError: "没有找到麦克风。",
};

/** Aborting it ends the dictation that is under way. */
let session = null;

function show(status, canStop) {
  $("dictation-status").textContent = status;
  $("stop-dictation").hidden = $("cancel-dictation").hidden = !canStop;
}

function end(problem = "") {
  session?.abort();
  session = null;
  $("dictation").hidden = true;
  $("microphone").disabled = false;
  $("problem").textContent = problem;
}

function whenAborted(signal, action) {
  if (signal.aborted) action();
  else signal.addEventListener("abort", action);
}

async function record(signal, onChunk) {
  // Made before the first await, since Safari starts it only within a click.
  const context = new AudioContext();
  whenAborted(signal, () => context.close());
  const stream = await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1 } });
  whenAborted(signal, () => stream.getTracks().forEach((track) => track.stop()));
  await context.audioWorklet.addModule("/page/pcm.js");
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const worklet = new AudioWorkletNode(context, "pcm", mono);
  worklet.port.onmessage = ({ data }) => signal.aborted || onChunk(data);
  context.createMediaStreamSource(stream).connect(worklet);
}

function connect(signal, recording, unsent) {
  const opening = { token: localStorage.getItem("token"), chat: chat().id, sender: person().id, quote: quoteKey() };
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/microphone`);
  const finishRecording = () => {
    recording.abort();
    show("正在识别…", false);
  };
  const reactions = {
    ready: () => show("请说话…", true),
    started: () => recording.signal.aborted || show("正在听…", true),
    partial: (text) => ($("dictation-text").textContent = text),
    ended: finishRecording,
    error: end,
    sent() {
      if (quoteKey() === opening.quote) forgetQuote();
      end();
      scrollToEnd();
    },
  };
  socket.onopen = () => [JSON.stringify(opening), ...unsent.splice(0)].forEach((each) => socket.send(each));
  socket.onmessage = ({ data }) => {
    const { type, text } = JSON.parse(data);
    reactions[type](text);
  };
  socket.onclose = () =>
    end(recording.signal.aborted ? "连接断了。请先看看这句话发出去没有，再决定要不要重说。" : "连接断了，请再说一遍。");
  whenAborted(signal, () => {
    socket.onmessage = socket.onclose = null;
    socket.close();
  });
  $("stop-dictation").onclick = () => {
    finishRecording();
    socket.send("stop");
  };
  return socket;
}

async function start() {
  if (!isSecureContext) return end("浏览器只在 https 或本机地址上提供麦克风。");
  end();
  const { signal } = (session = new AbortController());
  const recording = new AbortController();
  whenAborted(signal, () => recording.abort());
  // A sentence must not arrive as someone else's, or in another chat. One that is over has gone already.
  changes.addEventListener("choice", () => end(), { signal: recording.signal });
  $("microphone").disabled = true;
  $("dictation").hidden = false;
  $("dictation-text").textContent = "";
  show("正在打开麦克风…", false);
  $("cancel-dictation").hidden = false;
  const unsent = [];
  let socket;
  try {
    await record(recording.signal, (pcm) => (socket?.readyState === WebSocket.OPEN ? socket.send(pcm) : unsent.push(pcm)));
    if (!signal.aborted) socket = connect(signal, recording, unsent);
  } catch (error) {
    if (!signal.aborted) end(PROBLEMS[error.name] ?? "麦克风打不开，可能正被别的程序用着。");
  }
}

export function setUpMicrophone() {
  $("microphone").onclick = start;
  $("cancel-dictation").onclick = () => end();
}
