// The graph and the embedding side by side, in the same colours.

import { post } from "./api.js";
import { ADDED, BAD, colours, legend } from "./colours.js";
import { $, fill, onTab, showTabs } from "./dom.js";
import { count, labelText, signed } from "./format.js";
import { PointMap } from "./map.js";

export class Scene {
  /** `pick(row)` is told of a click on a node or a graph. */
  constructor(pick) {
    const handlers = (position) => ({
      describe: (k) => this.#describe(position(k)),
      pick: (k) => pick(this.data.rows[position(k)]),
    });
    this.graph = new PointMap($("graph"), handlers((k) => this.data.drawing.owners[k]));
    this.embedding = new PointMap($("embedding"), handlers((k) => k));
    onTab($("colour-by"), (by) => {
      this.by = by;
      this.#paint();
    });
    onTab($("projection"), (projection) => this.#project(projection));
  }

  showData(data) {
    Object.assign(this, { data, by: "label" });
    const { drawing, task } = data;
    fill($("drawing"), task === "graph" ? "Graphs" : "Graph");
    this.graph.style({ lines: [] });
    this.graph.place(drawing, { stretch: task === "node" });
    this.showRun(null);
  }

  showEdges({ kept, removed, added, count: total, step }, percent) {
    const { drawing, counts, task } = this.data;
    const [drawn, all] = [new Set(drawing.owners).size, counts[`${task}s`]];
    const sample = [drawn < all && `${count(drawn)} of ${count(all)} ${task}s`, step > 1 && `1 edge in ${step}`].filter(Boolean);
    fill($("drawn"), sample.length ? `a sample: ${sample.join(", ")}` : `click a ${task}, scroll to zoom`);
    const lines = [
      { pairs: removed, colour: BAD, strength: 0.6 },
      { pairs: added, colour: ADDED, strength: 0.8 },
      { pairs: kept, colour: "#596380", strength: 1 },
    ];
    this.graph.style({ lines });
    fill($("change"), percent ? `${signed(percent)}% · ` : "", `${count(total)} edges`);
  }

  showRun(run) {
    const moved = run?.frame !== this.frame;
    Object.assign(this, { run, frame: run?.frame });
    $("no-embedding").hidden = Boolean(this.frame);
    if (moved || !run) this.#paint();
    if (moved || this.projection !== "tsne") this.#project("pca", moved);
  }

  mark(row) {
    const position = this.data.rows.indexOf(row);
    this.graph.style({ marked: this.data.drawing.owners.flatMap((owner, k) => (owner === position ? [k] : [])) });
    this.embedding.style({ marked: position < 0 ? [] : [position] });
  }

  async #project(projection, move = true) {
    const { run } = this;
    this.projection = projection;
    showTabs($("projection"), projection, (each) => each === "pca" || run?.state === "done");
    if (!move) return;
    if (projection === "pca") return this.embedding.place(this.frame ?? { x: [], y: [] }, { glide: true });
    fill($("projection").lastElementChild, "t-SNE…");
    try {
      const places = await post(`runs/${run.number}/tsne`);
      if (run === this.run && this.projection === "tsne") this.embedding.place(places, { glide: true });
    } catch (error) {
      this.#project("pca");
      throw error;
    } finally {
      fill($("projection").lastElementChild, "t-SNE");
    }
  }

  #paint() {
    const by = this.frame ? this.by : "label";
    const painted = colours(this.data, by, this.frame?.predicted);
    showTabs($("colour-by"), by, (each) => each === "label" || Boolean(this.frame));
    fill($("legend"), legend(this.data, by));
    this.graph.style({ colours: this.data.drawing.owners.map((owner) => painted[owner]) });
    this.embedding.style({ colours: painted });
  }

  #describe(k) {
    const { data, frame } = this;
    const predicted = frame?.predicted[k] != null ? `\npredicted: ${labelText(data, frame.predicted[k])}` : "";
    return `${data.ids[k]}\n${data.target}: ${labelText(data, data.labels[k])}${predicted}`;
  }
}
