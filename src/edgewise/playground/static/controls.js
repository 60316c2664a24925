// The settings. The server lists them, with each model's defaults; only what the user changes is sent back.

import { $, fill, h } from "./dom.js";
import { capital } from "./format.js";

const TITLES = { layers: "Depth", hidden: "Width", lr: "Learning rate" };
const STEPS = {
  layers: [1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64],
  hidden: [2, 4, 8, 16, 32, 64, 128, 256, 512],
  heads: [1, 2, 4, 8, 16],
};
const ALWAYS_SHOWN = ["aggregation", "updates"];

export class Controls {
  constructor(onChange) {
    this.onChange = onChange;
    this.chosen = {};
  }

  /** Offers the controls of this data, set to a run's `settings` if there are any. */
  offer(data, settings) {
    if (settings) this.chosen = { ...settings };
    else if (data.task !== this.data?.task) this.chosen = { ...data.start };
    else this.chosen.baselines = data.start.baselines;
    this.data = data;
    this.#draw();
  }

  get settings() {
    const defaults = this.data.models[this.chosen.model];
    const changed = ([name, value]) => name === "model" || (name in defaults && value !== defaults[name]);
    return Object.fromEntries(Object.entries(this.chosen).filter(changed));
  }

  #set(name, value) {
    if (value == null) delete this.chosen[name];
    else this.chosen[name] = value;
    this.onChange(name);
  }

  #draw() {
    const { controls, models } = this.data;
    const picker = input({ name: "model", type: "one", choices: Object.keys(models) }, this.chosen.model, (model) => {
      this.#set("model", model);
      this.#draw();
      $("set-model").focus();
    });
    const rows = (main) => controls.filter((control) => control.main === main).map((control) => this.#row(control));
    fill($("controls"), h("label", { class: "control" }, h("span", {}, "Model"), picker), rows(true));
    fill($("more-controls"), rows(false));
  }

  #row(control) {
    const { name } = control;
    const { models } = this.data;
    const defaults = models[this.chosen.model];
    const idle = !(name in defaults);
    if (idle && !ALWAYS_SHOWN.includes(name)) return null;
    const users = Object.keys(models).filter((model) => name in models[model]);
    const value = idle ? null : (this.chosen[name] ?? defaults[name]);
    return h(
      control.type === "several" ? "div" : "label",
      { class: idle ? "control idle" : "control", title: idle ? `Only for ${users.join(", ")}.` : control.help },
      h("span", {}, TITLES[name] ?? capital(name.replace("_", " "))),
      input(control, value, (changed) => this.#set(name, changed)),
    );
  }
}

function input({ name, type, choices, most }, value, set) {
  const common = { id: `set-${name}`, disabled: value == null };
  if (name in STEPS) return slider(common, STEPS[name], value, set);
  if (type === "several") return chips(common, choices, value?.split(",") ?? [], set);
  if (type === "bool") {
    return h("input", { ...common, type: "checkbox", checked: value, onchange: ({ target }) => set(target.checked) });
  }
  if (type === "one") {
    const options = (value == null ? ["fixed"] : choices).map((choice) => h("option", { selected: choice === value }, choice));
    return h("select", { ...common, onchange: ({ target }) => set(target.value) }, options);
  }
  const oninput = ({ target }) => set(target.value === "" ? null : target.valueAsNumber);
  return h("input", { ...common, type: "number", min: 0, max: most, step: type === "int" ? 1 : "any", value, oninput });
}

function slider(common, usual, value, set) {
  const steps = [...new Set([...usual, value])].sort((a, b) => a - b);
  const shown = h("output", {}, value);
  const oninput = ({ target }) => {
    fill(shown, steps[target.value]);
    set(steps[target.value]);
  };
  return [shown, h("input", { ...common, type: "range", max: steps.length - 1, value: steps.indexOf(value), oninput })];
}

function chips({ id, disabled }, choices, on, set) {
  const toggle = (choice, button) => {
    const next = choices.filter((each) => on.includes(each) !== (each === choice));
    if (!next.length) return;
    on = next;
    button.setAttribute("aria-pressed", on.includes(choice));
    set(on.join(","));
  };
  const chip = (choice) =>
    h("button", { disabled, "aria-pressed": on.includes(choice), onclick: ({ target }) => toggle(choice, target) }, choice);
  return h("div", { id, class: "chips" }, choices.map(chip));
}
