// One run, live: what it waits for, its steps as a graph, the chosen step, and its timeline.

import { get } from "./api.js";
import { Decisions } from "./decisions.js";
import { createGraph } from "./graph.js";
import { duration, nodeName, sourceOf, standingOf, stateBadge, titleOf } from "./labels.js";
import { stepCard } from "./step.js";
import { timeline } from "./timeline.js";
import { address, button, element, heading, link, live, showList, when } from "./ui.js";
import { STATES } from "./words.js";

const FEW = 8;
const MOST_DRAWN = 60;
const SIGHTS = {
  outline: "这件事涉及有权限限制的数据，你只能看到进度，看不到内容。",
  request: "你是这件事的审批人，能看到申请的内容和进度。结果只给发起人看。",
};

function mostTelling({ steps, holds }) {
  const parents = new Set(steps.map((step) => step.parent));
  const leaves = steps.filter((step) => !parents.has(step.id));
  const first = (...states) => leaves.find((step) => states.includes(step.state));
  return (first("failed") ?? steps.find((step) => step.id === holds[0]?.steps[0]) ?? first("executing", "verifying", "retrying") ?? leaves.findLast((step) => step.state === "succeeded") ?? steps[0]).id;
}

function nodes({ steps, holds }, chosen) {
  const parents = new Map(steps.map((step) => [step.id, step.parent]));
  // Pages of a fixed size, so that choosing a neighbour does not move the picture.
  const start = Math.floor(steps.findIndex((step) => step.id === chosen) / MOST_DRAWN) * MOST_DRAWN;
  return steps.slice(start, start + MOST_DRAWN).map((step) => {
    const [word, tone] = standingOf(step, holds);
    const siblings = step.after.filter((id) => parents.get(id) === step.parent);
    return { id: step.id, title: step.title, note: [word, step.progress ?? nodeName(step.node)].filter(Boolean).join(" · "), tone, after: step.parent && !siblings.length ? [step.parent] : step.after };
  });
}

/** A line that a longer way already implies only clutters the picture. Steps come after those that they follow. */
function withoutShortcuts(steps) {
  const before = new Map();
  return steps.map((step) => {
    const implied = new Set(step.after.flatMap((id) => before.get(id) ?? []));
    before.set(step.id, [...new Set([...implied, ...step.after])]);
    return { ...step, after: step.after.filter((id) => !implied.has(id)) };
  });
}

/** A long run is also shown as a square for each step, since its graph cannot be taken in at a glance. */
function square({ id, title, state, isChosen }, pick) {
  const name = `${title}（${id}）：${STATES[state][0]}`;
  return Object.assign(button(STATES[state][1], () => pick(id)), { title: name, ariaLabel: name, ariaPressed: String(isChosen) });
}

function head(run, decisions) {
  const took = run.ended_at && ` · 用时 ${duration((Date.parse(run.ended_at) - Date.parse(run.created_at)) / 1000)}`;
  const about = element("span", "", stateBadge(run.state), " ", sourceOf(run), run.request.place && ` · ${run.request.place}`, " · ", when(run.created_at), took, " · ", element("code", "", run.id));
  return heading(titleOf(run), about, ...decisions.forRun(run));
}

function notices(run) {
  const texts = [[SIGHTS[run.sight], "busy"], [run.reason, run.state === "failed" ? "bad" : ""], [!run.ended_at && !run.holds.length && run.doing, "busy"], [run.opinion && `照办的看法：${run.opinion}`, ""]];
  return texts.filter(([text]) => text).map(([text, tone]) => element("p", `notice ${tone}`, text));
}

export async function show(container, id, firstStep, signal) {
  const [top, picture, detail, story] = ["stack", "", "", ""].map((className) => element("div", className));
  const strip = element("div", "strip");
  container.append(link("back", ["runs"], "‹ 任务"), top, picture, strip, element("div", "columns even", detail, story));
  let [run, picked] = [null, firstStep];
  const [{ skills }, names] = await Promise.all([get("/api/skills"), get("/api/names")]);
  if (signal.aborted) return;
  const decisions = new Decisions(id, skills, names, () => refresh());
  const pick = (step) => {
    picked = step;
    history.replaceState(null, "", address("runs", id, step));
    drawSteps();
  };
  const graph = createGraph(picture, { signal, onSelect: pick, isLegible: true });

  function drawSteps() {
    const chosen = run.steps.some((step) => step.id === picked) ? picked : mostTelling(run);
    const step = run.steps.find((each) => each.id === chosen);
    graph.draw(withoutShortcuts(nodes(run, chosen)));
    graph.select(chosen);
    showList(detail, [[step, run.may, run.holds]], () => stepCard(step, run, decisions));
    const squares = run.steps.map(({ id, title, state }) => ({ id, title, state, isChosen: id === chosen }));
    showList(strip, squares.length > FEW ? squares : [], (each) => square(each, pick));
  }

  const draw = (latest) => {
    run = latest;
    const { steps, audit, messages, ...rest } = run;
    showList(top, [[rest, steps.filter((step) => step.error)]], () => element("div", "stack", head(run, decisions), ...notices(run), ...decisions.questions(run)));
    drawSteps();
    story.replaceChildren(timeline(run, pick));
  };
  const refresh = await live(signal, () => get(`/api/runs/${encodeURIComponent(id)}`, { detail: true }), draw, 1);
}
