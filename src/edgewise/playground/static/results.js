// What a run found, and the table of all runs.

import { runColour } from "./charts.js";
import { ACCENT } from "./colours.js";
import { $, bar, dot, fill, h } from "./dom.js";
import { count, score, signed } from "./format.js";

export const isLive = (run) => ["training", "scoring"].includes(run.state);

const empty = (text) => h("p", { class: "empty" }, text);

export function showStatus(run) {
  const validation = (value) => (value == null ? "" : `\nValidation ${run.metric} ${score(run, value)}`);
  const texts = {
    training: () => (run.epoch ? `Epoch ${count(run.epoch)} of ${count(run.epochs)}${validation(run.history.at(-1)?.[2])}` : "Starting…"),
    scoring: () => (run.doing ? `Training the baselines\n${run.doing}` : "Scoring…"),
    done: () => `Kept epoch ${count(run.best_epoch)} of ${count(run.epoch)}${validation(run.validation)}`,
    failed: () => "The run failed.",
  };
  fill($("status"), run ? texts[run.state]() : "Choose a model, and train it.");
  $("progress").value = run?.state === "done" ? 1 : run?.epochs ? run.epoch / run.epochs : 0;
}

export function showScores(run) {
  const done = run?.state === "done";
  fill($("metric"), done && `test ${run.metric}, ${count(run.rows.test)} rows`);
  fill($("scores"), done ? scores(run) : empty(run?.error || "A finished run is scored beside simple baselines, such as a model that reads no edge."));
  $("takeaway").hidden = !done;
  if (!done) return;
  fill($("command"), run.command ?? "This data is in memory, so no command can name it.");
  $("copy").hidden = !run.command;
  $("download").href = `/api/runs/${run.number}/model`;
}

function scores(run) {
  const lines = [[run.settings.model, run.test], ...Object.entries(run.baselines)].filter(([, value]) => value != null);
  const whole = run.share ? 1 : Math.max(...lines.map(([, value]) => value));
  const tone = { true: "helped", false: "hurt" }[run.graph_helped] ?? "";
  return [
    lines.map(([name, value], k) => bar(name, value / whole, score(run, value), k ? "#b4bbcd" : ACCENT, { main: !k })),
    h("p", { class: `verdict ${tone}` }, run.verdict || "No baseline was trained. To find out, train with Baselines on, under More settings."),
    run.notes.map((note) => h("p", { class: "aside" }, note)),
  ];
}

export function showRuns(runs, current, choose) {
  if (!runs.length) return fill($("runs"), empty("Each run gets a row here, with its model file and the command that repeats it."));
  const row = (run) => {
    const { model, ...changes } = run.settings;
    const described = Object.entries(changes).map(([name, value]) => `${name.replace("_", " ")} ${value}`).join(", ");
    const data = `${run.source}: ${run.target}`;
    const events = { onclick: () => choose(run), onkeydown: ({ key }) => key === "Enter" && choose(run) };
    const figures = [
      run.percent ? `${signed(run.percent)}%` : "as given",
      run.parameters ? count(run.parameters) : "",
      score(run, run.validation),
      run.state === "done" ? score(run, run.test) : run.state,
    ];
    return h(
      "tr",
      { tabindex: 0, "aria-current": run === current, ...events },
      h("td", {}, dot(runColour(run)), run.number),
      h("td", { title: data }, data),
      h("td", { title: described }, h("b", {}, model), " ", h("span", { class: "aside" }, described)),
      figures.map((text) => h("td", {}, text)),
    );
  };
  const heads = ["Run", "Data", "Model", "Edges", "Weights", "Validation", "Test"].map((text) => h("th", {}, text));
  fill($("runs"), h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, runs.toReversed().map(row))));
}
