// Elements are built here, and a string always becomes a text node: never markup.

export const $ = (id) => document.getElementById(id);

function filled(element, { style, ...properties }, children) {
  Object.assign(element.style, style);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") || (value !== false && value != null)) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export const h = (tag, properties = {}, ...children) => filled(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const dot = (colour) => h("i", { class: "dot", style: { background: colour } });

/** A named bar whose length is `share`. `mark` is a second share, drawn as a tick. */
export function bar(name, share, text, colour, { main = false, mark = null } = {}) {
  const length = (value) => `${100 * Math.min(Math.max(value, 0), 1)}%`;
  const parts = [
    h("i", { style: { width: length(share), background: colour } }),
    mark != null && h("b", { style: { left: length(mark) } }),
  ];
  const cells = [h("span", { title: name }, name), h("div", { class: "track" }, parts), h("span", {}, text)];
  return h("div", { class: main ? "bar main" : "bar" }, cells);
}

export const titled = (title, ...children) => h("div", {}, h("h3", {}, title), children);

export const cells = (pairs) =>
  h("dl", { class: "cells" }, pairs.map(([name, value]) => [h("dt", { title: name }, name), h("dd", { title: value }, value)]));

/** Marks one of a group's buttons as chosen, and switches off those that `usable` refuses. */
export function showTabs(group, chosen, usable = () => true) {
  for (const button of group.children) {
    button.setAttribute("aria-pressed", button.value === chosen);
    button.disabled = !usable(button.value);
  }
  return group;
}

export function onTab(group, choose) {
  for (const button of group.children) button.addEventListener("click", () => choose(button.value));
}

export function showProblem(message) {
  fill($("problem"), message).hidden = !message;
}
