// Steps as a graph: X6 draws it, and dagre lays it out. The caller owns the steps, and draws them again on a change.

import * as dagre from "./vendor/dagre-3.1.5.min.js";
import "./vendor/x6-3.1.8.min.js";
import { button, element } from "./ui.js";

const { Config, Graph } = globalThis.X6;
const SIZE = { width: 184, height: 58 };
const NARROW = 560;
const TALLEST = 440;
const SMALLEST_LEGIBLE = 0.7;
const MARKS = { good: "✓", bad: "!", warn: "!", busy: "…" };

const MARKUP = [
  { tagName: "rect", selector: "body", className: "box" },
  { tagName: "circle", selector: "disc", className: "disc" },
  { tagName: "text", selector: "mark", className: "mark" },
  { tagName: "text", selector: "name", className: "name" },
  { tagName: "text", selector: "note", className: "note" },
];

const EDGE = {
  connector: "smooth",
  zIndex: 0,
  attrs: { line: { stroke: "#93a29d", strokeWidth: 1.5, targetMarker: { name: "block", size: 7 } } },
};

function lineOf(text, y, fontSize) {
  return { textWrap: { text, width: SIZE.width - 54, height: 24, ellipsis: true }, x: 44, y, fontSize, textVerticalAnchor: "middle" };
}

function ports(isAcross, isEditable) {
  const group = (position, magnet) => ({ position, attrs: { circle: { r: isEditable ? 7 : 0, magnet: isEditable && magnet } } });
  const groups = { in: group(isAcross ? "left" : "top", "passive"), out: group(isAcross ? "right" : "bottom", true) };
  return { groups, items: Object.keys(groups).map((id) => ({ id, group: id })) };
}

function places(steps, edges, isAcross) {
  const plan = new dagre.Graph().setGraph({ rankdir: isAcross ? "LR" : "TB", nodesep: 20, ranksep: isAcross ? 48 : 40 });
  for (const { id } of steps) plan.setNode(`.${id}`, { ...SIZE });
  for (const [from, to] of edges) plan.setEdge(`.${from}`, `.${to}`, {});
  dagre.layout(plan);
  return (id) => ({ x: plan.node(`.${id}`).x - SIZE.width / 2, y: plan.node(`.${id}`).y - SIZE.height / 2 });
}

/**
 * `container` must be on the page. A step is `{id, title, note, tone, after}`.
 * With `onConnect(from, to)`, people drag from a step's dot to another step; `onDisconnect(from, to)` gives edges a cross.
 * `isLegible` sizes the container to the graph, and shows part of a large one instead of shrinking it.
 */
export function createGraph(container, { signal, direction, isLegible, onSelect, onConnect, onDisconnect } = {}) {
  // A style element would break the page's content security policy; graph.css imports the same rules.
  Config.autoInsertCSS = false;
  const isAcross = direction ? direction === "across" : container.clientWidth > NARROW;
  const canvas = element("div", "");
  container.classList.add("graph");
  container.replaceChildren(element("div", "graph-frame", canvas));
  const graph = new Graph({
    container: canvas,
    autoResize: true,
    async: false,
    // A finger on a picture that shows everything scrolls the page.
    panning: !matchMedia("(pointer: coarse)").matches,
    preventDefaultBlankAction: false,
    mousewheel: { enabled: true, modifiers: ["ctrl", "meta"], minScale: 0.2, maxScale: 1.5 },
    interacting: { nodeMovable: false, edgeMovable: false, magnetConnectable: Boolean(onConnect) },
    connecting: { allowBlank: false, allowLoop: false, allowEdge: false, snap: { radius: 24 }, createEdge: () => graph.createEdge(EDGE) },
  });
  const fit = () => graph.zoomToFit({ padding: 20, maxScale: 1, minScale: 0.2 });
  const enlarge = (scale) => {
    graph.zoomTo(scale).enablePanning();
    container.classList.add("enlarged");
  };
  const tool = (label, action, sign) => Object.assign(button("", action, sign), { ariaLabel: label, title: label });
  container.append(element("div", "graph-tools", tool("放大", () => enlarge(graph.zoom() + 0.2), "+"), tool("缩小", () => graph.zoom(-0.2, { minScale: 0.2 }), "−"), tool("看全图", fit, "⤢")));

  let shape;
  let selected;
  const stepOf = (cell) => cell.getData().id;
  const nodeOf = (id) => graph.getCellById(`step:${id}`);

  function rebuild(steps, edges) {
    const place = places(steps, edges, isAcross);
    const nodes = steps.map(({ id }) =>
      graph.createNode({ id: `step:${id}`, shape: "rect", data: { id }, ...SIZE, ...place(id), zIndex: 1, markup: MARKUP, ports: ports(isAcross, Boolean(onConnect)) }),
    );
    const lines = edges.map(([from, to]) => {
      const tools = onDisconnect ? [{ name: "button-remove", args: { distance: "50%", onClick: () => onDisconnect(from, to) } }] : [];
      const connector = { name: "smooth", args: { direction: isAcross ? "H" : "V" } };
      return graph.createEdge({ ...EDGE, connector, source: { cell: `step:${from}`, port: "out" }, target: { cell: `step:${to}`, port: "in" }, tools });
    });
    graph.resetCells([...nodes, ...lines]);
    if (isLegible) container.style.height = `${Math.min(graph.getContentArea().height + 76, TALLEST)}px`;
    arrange();
  }

  function arrange() {
    fit();
    if (isLegible && graph.zoom() < SMALLEST_LEGIBLE) enlarge(SMALLEST_LEGIBLE);
    reveal();
  }

  function reveal() {
    const node = nodeOf(selected);
    if (isLegible && node && !graph.getGraphArea().containsRect(node.getBBox())) graph.centerCell(node);
  }

  function paint({ id, title, note = "", tone = "" }, index) {
    nodeOf(id).setAttrs({
      root: { "data-step": id, "data-tone": tone, tabindex: 0, role: "button", "aria-label": `${title} ${note}`, "aria-pressed": String(id === selected) },
      text: { refX: 0, refY: 0, textAnchor: "start" },
      body: { rx: 12, ry: 12 },
      disc: { cx: 24, cy: SIZE.height / 2, r: 11 },
      mark: { text: MARKS[tone] ?? String(index + 1), x: 24, y: SIZE.height / 2, fontSize: 12, textAnchor: "middle", textVerticalAnchor: "middle" },
      name: lineOf(title, note ? 20 : SIZE.height / 2, 14),
      note: lineOf(note, 40, 12),
    });
  }

  function select(id) {
    if (id === selected) return;
    nodeOf(selected)?.attr("root/aria-pressed", "false");
    nodeOf((selected = id))?.attr("root/aria-pressed", "true");
    reveal();
  }

  function draw(steps) {
    const ids = new Set(steps.map((step) => step.id));
    const edges = steps.flatMap(({ id, after = [] }) => after.filter((from) => ids.has(from)).map((from) => [from, id]));
    const now = JSON.stringify([[...ids], edges]);
    if (now !== shape) rebuild(steps, edges);
    shape = now;
    steps.forEach(paint);
  }

  const choose = (id) => {
    select(id);
    onSelect?.(id);
  };
  graph.on("node:click", ({ node }) => choose(stepOf(node)));
  graph.on("resize", arrange);
  graph.on("edge:connected", ({ edge }) => {
    const ends = [edge.getSourceCell(), edge.getTargetCell()].map(stepOf);
    // After X6 has finished with the drag.
    setTimeout(() => {
      edge.remove();
      onConnect(...ends);
    });
  });
  canvas.addEventListener("keydown", ({ key, target }) => key === "Enter" && target.dataset.step && choose(target.dataset.step));
  signal?.addEventListener("abort", () => graph.dispose());
  return { draw, select, fit };
}
