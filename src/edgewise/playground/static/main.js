// What the page shows, and what each action changes.

import { coalesced, get, post } from "./api.js";
import { drawComparison, drawLoss } from "./charts.js";
import { Controls } from "./controls.js";
import { $, fill, h, onTab, showProblem, showTabs } from "./dom.js";
import { Editor } from "./editor.js";
import { capital, count } from "./format.js";
import { Neighbourhood } from "./neighbourhood.js";
import { isLive, showRuns, showScores, showStatus } from "./results.js";
import { Scene } from "./scene.js";

const POLL_MS = 90;

const state = { data: null, runs: [], run: null, row: null, compareBy: "epoch" };
const controls = new Controls((name) => name === "seed" && changeEdges());
const scene = new Scene(pick);
const inspectors = { node: new Neighbourhood(pick), graph: new Editor() };

const named = () => ({ source: state.data.source, target: state.data.target });
const change = () => ({ percent: $("percent").valueAsNumber, seed: controls.settings.seed ?? 0 });
const onThisData = (run) => run.source === state.data?.source && run.target === state.data.target;
const option = (value) => h("option", { value }, value);

// Data

/** Shows this data, as `run` left it if one is given. */
const open = coalesced(async (source, target, run) => {
  showProblem("");
  document.body.classList.add("loading");
  try {
    if (!run || !onThisData(run)) showData({ ...(await post("data", { source, target })), source });
  } finally {
    document.body.classList.remove("loading");
    if (state.data) [$("source").value, $("target").value] = Object.values(named());
  }
  state.run = run ?? null;
  $("percent").value = run?.percent ?? 0;
  controls.offer(state.data, run?.settings);
  showAll();
  await changeEdges();
});

function showData(data) {
  Object.assign(state, { data, row: data.drawing.example });
  const { graphs, nodes, edges, labelled } = data.counts;
  const sizes = Object.entries({ ...(data.task === "graph" && { graphs }), nodes, edges, labelled });
  fill($("counts"), sizes.map(([name, size]) => `${count(size)} ${name}`).join(" · "));
  fill($("target"), data.targets.map(option));
  fill($("notes"), data.notes.map((note) => h("li", {}, note)));
  $("reading").hidden = !data.notes.length;
  scene.showData(data);
  scene.mark(state.row);
  for (const inspector of Object.values(inspectors)) inspector.close();
  fill($("subject"), capital(data.task));
  const invitation = { node: "Click a node to see its neighbours, attention and explanation.", graph: "Click a graph to edit it." };
  fill($("inspector"), h("p", { class: "empty" }, invitation[data.task]));
}

const changeEdges = coalesced(async () => {
  const [{ data }, asked] = [state, change()];
  const edges = await post("edges", { ...named(), ...asked });
  if (data !== state.data) return;
  scene.showEdges(edges, asked.percent);
  inspect();
});

// One row

function pick(row) {
  showProblem("");
  state.row = row;
  scene.mark(row);
  inspect();
}

function inspect() {
  const { data, row, run } = state;
  if (row == null) return;
  const { percent, seed } = change();
  const sameEdges = run?.percent === percent && (!percent || (run.settings.seed ?? 0) === seed);
  const usable = run?.state === "done" && (data.task === "graph" || sameEdges);
  inspectors[data.task].show(data, { ...named(), percent, seed, row }, usable ? run : null);
}

// Runs

async function train() {
  showProblem("");
  $("train").disabled = true; // until the run moves on
  const live = state.runs.find(isLive);
  if (live) return post(`runs/${live.number}/${live.state === "training" ? "stop" : "skip"}`);
  try {
    const started = await post("runs", { ...named(), percent: change().percent, settings: controls.settings, slow: $("slow").checked });
    state.run = { ...started, history: [] };
    state.runs = [...state.runs.filter(({ number }) => number < started.number), state.run]; // a new server counts from 1
  } finally {
    showAll();
  }
  inspect();
  await follow(state.run);
}

async function update(run) {
  const { history, frame, ...summary } = await get(`runs/${run.number}?epoch=${run.history.length}&serial=${run.frame?.serial ?? 0}`);
  Object.assign(run, summary, { history: [...run.history, ...history], frame: frame ?? run.frame });
}

async function follow(run) {
  while (isLive(run)) {
    const before = run.state;
    await update(run);
    if (run.state !== before) showAll();
    else if (run === state.run) (run.state === "training" ? showProgress : showStatus)(run);
    await new Promise((resolve) => setTimeout(resolve, run.epoch ? POLL_MS : POLL_MS / 3));
  }
  if (run.error) showProblem(run.error);
  inspect();
  await listRuns();
  showAll();
}

/** Drops the runs that the server has let go, and fetches those of an earlier visit. */
async function listRuns() {
  const summaries = await get("runs");
  const known = (number) => state.runs.find((run) => run.number === number);
  const fresh = summaries.filter(({ number }) => !known(number)).map((summary) => ({ ...summary, history: [] }));
  await Promise.all(fresh.map(update));
  state.runs = [...state.runs, ...fresh].filter(({ number }) => number >= summaries[0]?.number).sort((a, b) => a.number - b.number);
  for (const run of fresh.filter(isLive)) follow(run);
}

function showProgress() {
  showStatus(state.run);
  scene.showRun(state.run);
  drawLoss(state.run);
}

function showComparison() {
  showTabs($("compare-by"), state.compareBy);
  drawComparison(state.runs.filter(onThisData), state.compareBy, state.run);
}

function showAll() {
  if (!state.data) return;
  const live = state.runs.find(isLive);
  const skippable = live?.state === "scoring" && live.settings.baselines !== false;
  fill($("train"), skippable ? "Skip the baselines" : live ? "Stop" : "Train").classList.toggle("stop", Boolean(live));
  $("train").disabled = live?.state === "scoring" && !skippable;
  showProgress();
  showScores(state.run);
  showRuns(state.runs, state.run, (run) => open(run.source, run.target, run));
  showComparison();
}

// Start

addEventListener("error", ({ error }) => error && showProblem(error.message));
addEventListener("unhandledrejection", ({ reason }) => showProblem(reason.message));
$("problem").onclick = () => showProblem("");
$("source").onchange = () => open($("source").value);
$("target").onchange = () => open(state.data.source, $("target").value);
$("percent").oninput = () => changeEdges();
$("train").onclick = train;
$("find").onkeydown = async ({ key, target }) => {
  if (key === "Enter") pick((await post("find", { ...named(), id: target.value })).row);
};
$("copy").onclick = async () => {
  await navigator.clipboard.writeText(state.run.command);
  fill($("copy"), "Copied");
  setTimeout(() => fill($("copy"), "Copy"), 1500);
};
onTab($("compare-by"), (by) => {
  state.compareBy = by;
  showComparison();
});

const groups = Object.entries(await get("sources"));
fill($("source"), groups.map(([label, names]) => h("optgroup", { label }, names.map(option))));
await listRuns();
const last = state.runs.at(-1);
await open(last?.source ?? $("source").value, last?.target, last);
