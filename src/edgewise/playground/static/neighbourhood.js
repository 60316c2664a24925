// One node: its surroundings, the attention that it pays, and why it got its prediction.

import { coalesced, post } from "./api.js";
import { ACCENT, BAD, INK, colourOf } from "./colours.js";
import { $, bar, cells, fill, h, onTab, showTabs, svg, titled } from "./dom.js";
import { capital, count, labelText, number, percent, signed } from "./format.js";
import { prediction } from "./prediction.js";

const VIEWS = { neighbors: "Neighbours", attention: "Attention", explanation: "Explanation" };
const [ACROSS, DOWN] = [148, 108];
const NAMED = 6;

export class Neighbourhood {
  constructor(pick) {
    Object.assign(this, { pick, view: "neighbors" });
  }

  /** `asked` names the data, its change and the row. `run` is a finished run on those edges, or null. */
  show(data, asked, run) {
    this.wanted = { data, asked, run };
    return this.#load();
  }

  close() {
    this.wanted = null;
  }

  #load = coalesced(async () => {
    const { wanted } = this;
    if (!wanted) return;
    const { data, asked, run } = wanted;
    const usable = (view) => view === "neighbors" || Boolean(view === "attention" ? run?.attends : run);
    const view = usable(this.view) ? this.view : "neighbors";
    $("inspector").classList.add("waiting");
    const node = await post("node", { ...asked, run: run?.number, view })
      .catch((error) => {
        this.view = "neighbors"; // or every later node would ask for what cannot be had
        throw error;
      })
      .finally(() => $("inspector").classList.remove("waiting"));
    if (wanted !== this.wanted) return;

    const buttons = Object.entries(VIEWS).map(([value, text]) => h("button", { value }, text));
    const tabs = showTabs(h("div", { id: "view", class: "tabs" }, buttons), view, usable);
    onTab(tabs, (chosen) => {
      this.view = chosen;
      this.#load();
    });
    fill($("subject"), `Node ${node.ids[0]}`);
    fill($("inspector"), tabs, this.#picture(data, node, view), h("p", { class: "aside" }, caption(node, view, run)), facts(data, node, run));
  });

  #picture(data, node, view) {
    const { ids, labels, parents, weights, rows } = node;
    const at = radial(parents);
    const line = (a, b, style) => svg("line", { x1: at[a][0], y1: at[a][1], x2: at[b][0], y2: at[b][1], ...style });
    const sizes = weights?.map(Math.abs) ?? [];
    const chords = view === "explanation" ? node.edges.filter(([, , weight]) => weight) : [];
    const heaviest = Math.max(...sizes.slice(1), ...chords.map(([, , weight]) => Math.abs(weight)), 1e-12);
    const weighed = (a, b, weight) => {
      const share = (Math.abs(weight) / heaviest) * (view === "attention" && a ? 0.4 : 1);
      return line(a, b, { stroke: weight < 0 ? BAD : ACCENT, "stroke-width": 0.6 + 5.5 * share, opacity: 0.15 + 0.7 * share });
    };
    const branches = parents.slice(1).map((parent, k) => {
      if (!weights) return line(parent, k + 1, { stroke: "#9aa3b9", "stroke-width": parent ? 0.8 : 1.5 });
      return weighed(parent, k + 1, weights[k + 1]);
    });
    const named = sizes.map((_, k) => k).filter((k) => parents[k] === 0 && view === "attention");
    const texts = named.slice(0, NAMED).map((k) => svg("text", { class: "weight", x: 0.6 * at[k][0], y: 0.6 * at[k][1] }, percent(weights[k], 0)));
    const discs = at.map(([cx, cy], k) => {
      const look = { r: k ? (parents[k] ? 4.5 : 7) : 11, fill: colourOf(data, labels[k]), stroke: k ? "white" : INK };
      const weight = weights && k ? `\n${view}: ${number(weights[k])}` : "";
      const title = svg("title", {}, `${ids[k]}\n${data.target}: ${labelText(data, labels[k])}${weight}`);
      return svg("circle", { cx, cy, ...look, "stroke-width": k ? 1.2 : 2, onclick: () => this.pick(rows[k]) }, title);
    });
    const others = node.edges.map(([a, b]) => line(a, b, { stroke: "#e3e6ee", "stroke-width": 0.7 }));
    const viewBox = [-ACROSS - 10, -DOWN - 8, 2 * ACROSS + 20, 2 * DOWN + 16].join(" ");
    return svg("svg", { id: "neighbourhood", "data-view": view, viewBox }, others, chords.map((chord) => weighed(...chord)), branches, texts, discs);
  }
}

/** The node in the middle, its neighbours on a ring, and theirs on a wider one, each near its parent. */
function radial(parents) {
  const children = parents.map((_, node) => parents.flatMap((parent, k) => (parent === node ? [k] : [])));
  const room = (node) => Math.max(children[node].length, 24 / children[0].length, 2);
  const total = children[0].reduce((sum, node) => sum + room(node), 0);
  const at = [[0, 0]];
  const put = (node, slot, reach) => {
    const angle = (2 * Math.PI * slot) / total;
    at[node] = [reach * ACROSS * Math.cos(angle), reach * DOWN * Math.sin(angle)];
  };
  let used = 0;
  for (const node of children[0]) {
    const middle = used + room(node) / 2;
    put(node, middle, 0.6);
    children[node].forEach((child, k) => put(child, middle + 0.8 * (k - (children[node].length - 1) / 2), 1));
    used += room(node);
  }
  return at;
}

function caption({ degree, parents, weights, probabilities, notes }, view, run) {
  const near = parents.filter((parent) => parent === 0).length;
  const neighbours = `${near < degree ? `${near} of ` : ""}${count(degree)} neighbour${degree === 1 ? "" : "s"}`;
  if (view !== "neighbors" && !weights) return "The model predicts nothing for this type of node.";
  if (view === "explanation") return [`Blue raises the ${probabilities.length ? "predicted class's odds" : "prediction"}, and red lowers it.`, ...notes].join(" ");
  if (view === "attention") return `The first layer, over ${neighbours}. It keeps ${percent(weights[0], 0)} for itself.`;
  const advice = run ? (run.attends ? "" : " The models gat, gatv2 and transformer have attention.") : " Train on these edges for a prediction.";
  return `${capital(neighbours)}, and some of theirs.${advice}`;
}

function facts(data, node, run) {
  const part = node.labels[0] == null || !run ? "" : ` (${node.part ? `a ${node.part} node` : "held out"})`;
  const most = Math.max(...(node.columns ?? []).map(([, importance]) => Math.abs(importance)), 1e-12);
  const column = ([name, importance]) => bar(name, Math.abs(importance) / most, signed(data.classes ? +importance.toFixed(2) : importance), importance < 0 ? BAD : ACCENT);
  return [
    node.probabilities && titled("Prediction", prediction(data, node)),
    node.columns?.length > 0 && titled("Columns that mattered", node.columns.map(column)),
    titled("In the data", cells([[data.target, labelText(data, node.labels[0]) + part], ...node.cells])),
  ];
}
