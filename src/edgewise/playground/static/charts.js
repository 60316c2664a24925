// The curves. Plotly reads its texts as HTML, so it is given no id, label or name from the data.

import { ACCENT, PALETTE } from "./colours.js";
import { $ } from "./dom.js";

const AXIS = { gridcolor: "#eef0f5", zeroline: false, fixedrange: true, nticks: 6, automargin: true, ticklabelstandoff: 3 };

export const runColour = (run) => PALETTE[(run.number - 1) % PALETTE.length];

// A card also changes its size without the window, when the scores beside it gain a note.
for (const chart of document.querySelectorAll(".chart")) {
  new ResizeObserver(() => chart.data && !chart.hidden && Plotly.Plots.resize(chart)).observe(chart);
}

function plot(id, traces, xaxis, yaxis, more = {}) {
  const layout = {
    margin: { l: id === "loss" ? 40 : 60, r: 18, t: 2, b: 26 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 10.5, color: "#626b82" },
    showlegend: false,
    hoverlabel: { bgcolor: "white", bordercolor: "#e3e6ee", font: { color: "#1b2133" } },
    xaxis: { ...AXIS, showgrid: false, ...xaxis },
    yaxis: { ...AXIS, ...yaxis },
    ...more,
  };
  $(id).hidden = !traces.length;
  if (traces.length) Plotly.react($(id), traces, layout, { displayModeBar: false });
}

function curve(run, column, name, color, width = 2) {
  const y = run.history.map((epoch) => epoch[column]);
  return { x0: 1, y, name, mode: y.length > 1 ? "lines" : "markers", line: { color, width } };
}

export function drawLoss(run) {
  const traces = run?.history.length ? [curve(run, 0, "training", "#a3b4ef", 1.5), curve(run, 1, "validation", ACCENT)] : [];
  const x = run?.best_epoch;
  const kept = { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color: "#9498a0", width: 1, dash: "dot" } };
  plot("loss", traces, {}, { rangemode: "tozero", hoverformat: ".3f" }, { hovermode: "x unified", shapes: x ? [kept] : [] });
}

/** The validation score of these runs by `epoch`, or their test score by the change of the `edges`. */
export function drawComparison(runs, by, current) {
  const shown = runs.filter((run) => (by === "epoch" ? run.history.length : run.test != null));
  const { metric, share } = shown[0] ?? {};
  const title = { text: `${by === "epoch" ? "validation" : "test"} ${metric}`, font: { size: 10.5 }, standoff: 6 };
  const yaxis = { title, tickformat: share ? ".1~%" : "", hoverformat: share ? ".1%" : ".3g" };
  const name = (run) => `run ${run.number}`;
  if (by === "epoch") {
    const traces = shown.map((run) => curve(run, 2, name(run), runColour(run), run === current ? 2.2 : 1.2));
    return plot("compare", traces, {}, yaxis);
  }
  const margin = (run, room) => [Math.min(run.uncertainty ?? 0, share ? room : Infinity)];
  const point = (run) => ({
    x: [run.percent],
    y: [run.test],
    name: name(run),
    mode: "markers",
    marker: { color: runColour(run), size: run === current ? 11 : 8 },
    error_y: { array: margin(run, 1 - run.test), arrayminus: margin(run, run.test), color: runColour(run), thickness: 1.2, width: 0 },
  });
  plot("compare", shown.map(point), { range: [-108, 108], ticksuffix: "%", zeroline: true, zerolinecolor: "#d3d8e4" }, yaxis);
}
