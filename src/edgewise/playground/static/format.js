export const count = (value) => value.toLocaleString("en");

export const number = (value) =>
  Math.abs(value) >= 1000 ? count(Math.round(value)) : value.toLocaleString("en", { maximumSignificantDigits: 3 });

export const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;

export const score = (run, value) => (value == null ? "" : run.share ? percent(value) : number(value));

export const signed = (value) => (value < 0 ? "−" : "+") + number(Math.abs(value));

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** A label or prediction: a number, or a position among the classes. */
export const labelText = (data, value) => (value == null ? "unknown" : (data.classes?.[value] ?? number(value)));
