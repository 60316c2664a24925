import { dot, h } from "./dom.js";
import { number } from "./format.js";

export const PALETTE = [
  "#4269d0", "#efb118", "#ff725c", "#3ca951", "#a463f2", "#4cc3d9", "#ff8ab7", "#a3c940", "#9c6b4e", "#27324d",
];
export const [INK, ACCENT, BAD, ADDED, OTHER, BLANK] = ["#1b2133", "#3b5bdb", "#d03d3d", "#e8890c", "#9498a0", "#d5d9e3"];
const VIRIDIS = ["#440154", "#3b528b", "#21918c", "#5ec962", "#f4dd1e"];
const ERRORS = [BLANK, BAD];

function along(stops, share) {
  const at = Math.min(Math.max(share, 0), 0.999) * (stops.length - 1);
  const [from, to] = stops.slice(Math.floor(at));
  const channel = (hex, k) => parseInt(hex.slice(k, k + 2), 16);
  return `rgb(${[1, 3, 5].map((k) => Math.round(channel(from, k) + (at % 1) * (channel(to, k) - channel(from, k))))})`;
}

const width = ({ span }) => span[1] - span[0] || 1;

export function colourOf(data, value) {
  if (value == null) return BLANK;
  return data.classes ? (PALETTE[value] ?? OTHER) : along(VIRIDIS, (value - data.span[0]) / width(data));
}

/** The colour of each drawn row, by its `label`, its `prediction` or the `mistake` between them. */
export function colours(data, by, predicted) {
  if (by !== "mistake") return (by === "label" ? data.labels : predicted).map((value) => colourOf(data, value));
  return data.labels.map((label, k) => {
    if (label == null || label === predicted[k]) return BLANK;
    return data.classes ? BAD : along(ERRORS, (4 * Math.abs(label - predicted[k])) / width(data));
  });
}

export function legend(data, by) {
  const entry = (colour, text) => h("span", { title: text }, dot(colour), text);
  const ramp = (stops, low, high) => [
    h("span", {}, low),
    h("i", { class: "ramp", style: { background: `linear-gradient(90deg, ${stops})` } }),
    h("span", {}, high),
  ];
  if (by === "mistake") {
    if (data.classes) return [entry(BAD, "wrong"), entry(BLANK, "right, or unlabelled")];
    return ramp(ERRORS, "exact", `off by ${number(width(data) / 4)}`);
  }
  const rest = (data.classes?.length ?? 0) - PALETTE.length;
  return [
    data.classes?.slice(0, PALETTE.length).map((name, k) => entry(PALETTE[k], name)) ?? ramp(VIRIDIS, ...data.span.map(number)),
    rest > 0 && entry(OTHER, `${rest} more`),
    by === "label" && data.labels.includes(null) && entry(BLANK, "unlabelled"),
  ];
}
