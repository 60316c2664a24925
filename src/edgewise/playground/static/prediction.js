import { colourOf } from "./colours.js";
import { bar, h } from "./dom.js";
import { labelText, number, percent, signed } from "./format.js";

/** A predicted number, or a bar for each likely class. `before` is the same answer before an edit. */
export function prediction(data, answer, before = null, most = 3) {
  if (!data.classes) {
    const change = before && `${signed(answer.prediction - before.prediction)} from ${number(before.prediction)}`;
    return h("p", { id: "prediction", class: "figure" }, labelText(data, answer.prediction), h("span", { class: "aside" }, change));
  }
  const earlier = new Map(before?.probabilities);
  const bars = answer.probabilities.slice(0, most).map(([place, share]) => {
    const options = { main: place === answer.prediction, mark: earlier.get(place) };
    return bar(labelText(data, place), share, percent(share), colourOf(data, place), options);
  });
  const why = `It predicts ${labelText(data, answer.prediction)}: the threshold is chosen on validation rows, and is not 50%.`;
  const surprising = answer.probabilities[0][0] !== answer.prediction;
  return h("div", { id: "prediction" }, bars, surprising && h("p", { class: "aside" }, why));
}
