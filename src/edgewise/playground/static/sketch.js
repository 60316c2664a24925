// A small graph that is being edited: its nodes and edges, the moves on them, and its picture.

import { ACCENT, OTHER } from "./colours.js";
import { svg } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN, LONGEST_EDGE] = [320, 230, 22, 52];
const ELEMENTS = { C: "#4b556e", O: "#e5533d", N: "#2f80d8", F: "#3ca951", S: "#d49a0b", Cl: "#2b9480", Br: "#9c6b4e" };

export class Sketch {
  constructor({ x, y, kinds, edges, palette, smiles }) {
    const reach = (values) => Math.max(...values.map(Math.abs));
    const lengths = edges.map(([a, b]) => Math.hypot(x[a] - x[b], y[a] - y[b]));
    const scale = Math.min((WIDTH / 2 - MARGIN) / reach(x), (HEIGHT / 2 - MARGIN) / reach(y), LONGEST_EDGE / Math.max(...lengths, 0.3));
    this.nodes = kinds.map((kind, was) => ({ was, kind, x: WIDTH / 2 + x[was] * scale, y: HEIGHT / 2 + y[was] * scale }));
    this.edges = edges.map(([a, b, order]) => ({ ends: [this.nodes[a], this.nodes[b]], order }));
    this.radius = Math.min(Math.max(0.3 * scale * (lengths.sort((a, b) => a - b)[lengths.length >> 1] ?? 1), 4.5), 11);
    Object.assign(this, { palette, smiles, kind: palette[0], selected: null });
  }

  /** As the server takes it. */
  get body() {
    return {
      smiles: this.smiles,
      nodes: this.nodes.map(({ was, kind }) => [was, kind]),
      edges: this.edges.map(({ ends, order }) => [...ends.map((end) => this.nodes.indexOf(end)), order]),
    };
  }

  colour(kind) {
    return (this.smiles ? ELEMENTS[kind] : Object.values(ELEMENTS)[this.palette.indexOf(kind)]) ?? OTHER;
  }

  chooseKind(kind) {
    this.kind = kind;
    if (this.selected) this.selected.kind = kind;
    this.selected = null;
  }

  removeSelected() {
    this.nodes = this.nodes.filter((node) => node !== this.selected);
    this.edges = this.edges.filter(({ ends }) => !ends.includes(this.selected));
    this.selected = null;
  }

  /** `changed()` is called after each click on it. */
  picture(changed) {
    const click = (move) => (event) => {
      event.stopPropagation();
      move(event);
      changed();
    };
    const edges = this.edges.map((edge) => {
      const [a, b] = edge.ends;
      const ends = { x1: a.x, y1: a.y, x2: b.x, y2: b.y };
      const step = 3.6 / (Math.hypot(a.x - b.x, a.y - b.y) || 1);
      const strands = Array.from({ length: edge.order }, (_, k) => {
        const side = (k - (edge.order - 1) / 2) * step;
        const transform = `translate(${side * (a.y - b.y)} ${side * (b.x - a.x)})`;
        return svg("line", { ...ends, transform, stroke: "#7d87a1", "stroke-width": 1.6 });
      });
      return [strands, svg("line", { ...ends, class: "handle", onclick: click(() => this.#cycle(edge)) })];
    });
    const nodes = this.nodes.map((node) => {
      const { x, y, kind } = node;
      const ring = node === this.selected && svg("circle", { cx: x, cy: y, r: this.radius + 4, fill: "none", stroke: ACCENT, "stroke-width": 2 });
      const disc = { cx: x, cy: y, r: this.radius, fill: this.colour(kind), class: "node", onclick: click(() => this.#touch(node)) };
      const name = this.radius > 6 && svg("text", { x, y, fill: "white" }, [...kind].slice(0, 2).join(""));
      return [ring, svg("circle", disc, svg("title", {}, kind)), name];
    });
    const add = ({ clientX, clientY, currentTarget }) =>
      this.#add(new DOMPoint(clientX, clientY).matrixTransform(currentTarget.getScreenCTM().inverse()));
    return svg("svg", { id: "sketch", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, onclick: click(add) }, edges, nodes);
  }

  #add({ x, y }) {
    this.nodes.push({ was: null, kind: this.kind, x, y });
    if (this.selected) this.#touch(this.nodes.at(-1));
  }

  /** The first click selects a node, and a click on a second one joins the two. */
  #touch(node) {
    const first = this.selected;
    this.selected = first ? null : node;
    if (!first || first === node) return;
    const edge = this.edges.find(({ ends }) => ends.includes(first) && ends.includes(node));
    if (edge) this.#cycle(edge);
    else this.edges.push({ ends: [first, node], order: 1 });
  }

  #cycle(edge) {
    if (this.smiles && edge.order < 3) edge.order += 1;
    else this.edges = this.edges.filter((each) => each !== edge);
  }
}
