// One graph of a collection: edit it, and the model predicts again.

import { coalesced, post } from "./api.js";
import { $, cells, dot, fill, h, showProblem, titled } from "./dom.js";
import { labelText } from "./format.js";
import { prediction } from "./prediction.js";
import { Sketch } from "./sketch.js";

const HELP = {
  graph: "Click a node, then a kind, another node or a free spot. Click an edge to remove it.",
  molecule: "Click an atom, then an element, an atom or a free spot. Bonds change on a click.",
};

export class Editor {
  /** Edits survive a change of `run`, so that models can be compared on them. */
  async show(data, { source, target, row }, run) {
    const same = data === this.data && row === this.asked.row && this.original;
    Object.assign(this, { data, run, before: null });
    if (!same) {
      const asked = (this.asked = { source, target, row });
      this.original = null;
      const original = await post("graph", asked).catch((error) => error);
      if (asked !== this.asked) return;
      if (original instanceof Error) {
        fill($("subject"), "Graph");
        return fill($("inspector"), h("p", { class: "empty" }, original.message));
      }
      this.original = original;
      this.#build();
    }
    this.#changed();
  }

  close() {
    this.data = this.asked = this.original = null;
  }

  #build() {
    const { data, original } = this;
    this.sketch = new Sketch(original);
    const typed = async ({ target }) => {
      showProblem("");
      this.sketch = new Sketch(await post("graph", { ...this.asked, smiles: target.value }));
      this.#changed();
    };
    fill($("subject"), `${original.smiles ? "Molecule" : "Graph"} ${original.ids[0]}`);
    fill(
      $("inspector"),
      h("div", { id: "tools", class: "chips" }),
      h("div", { id: "board" }),
      h("div", { id: "moves" }),
      original.smiles && h("input", { id: "smiles", type: "text", "aria-label": "SMILES", spellcheck: "false", onchange: typed }),
      titled("Prediction", h("div", { id: "answer" })),
      titled("In the data, before any edit", cells([[data.target, labelText(data, original.labels[0])], ...original.cells])),
    );
  }

  #changed() {
    const { sketch } = this;
    const tool = (properties, move, ...children) => {
      const onclick = () => {
        move();
        this.#changed();
      };
      return h("button", { ...properties, onclick }, children);
    };
    const kindTool = (kind) =>
      tool({ value: kind, "aria-pressed": kind === sketch.kind }, () => sketch.chooseKind(kind), !sketch.smiles && dot(sketch.colour(kind)), kind);
    fill($("tools"), sketch.palette.length > 1 && sketch.palette.map(kindTool));
    fill(
      $("moves"),
      h("p", { class: "aside" }, HELP[sketch.smiles ? "molecule" : "graph"]),
      tool({ id: "delete", disabled: !sketch.selected }, () => sketch.removeSelected(), "Delete"),
      tool({ id: "reset" }, () => (this.sketch = new Sketch(this.original)), "Reset"),
    );
    fill($("board"), sketch.picture(() => this.#changed()));
    this.#predict();
  }

  #predict = coalesced(async () => {
    const { data, asked, original, run, sketch } = this;
    if (!original) return;
    const [body, untouched] = [sketch.body, new Sketch(original).body];
    const edited = JSON.stringify(body) !== JSON.stringify(untouched);
    const ask = (graph) => post("edit", { ...asked, ...graph, run: run?.number });
    const current = () => original === this.original && run === this.run;
    try {
      const before = this.before ?? (await ask(untouched));
      const answer = edited ? await ask(body) : before;
      if (!current()) return;
      this.before = before;
      if (answer.smiles && document.activeElement !== $("smiles")) $("smiles").value = answer.smiles;
      fill($("answer"), run ? prediction(data, answer, edited ? before : null) : h("p", { class: "aside" }, "Train a model to see it change."));
    } catch ({ message }) {
      if (current()) fill($("answer"), h("p", { class: "wrong" }, message));
    }
  });
}
