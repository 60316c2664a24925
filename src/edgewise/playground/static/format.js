export const count = (value) => value.toLocaleString("en");

export const number = (value) =>
  Math.abs(value) >= 1000 ? count(Math.round(value)) : value.toLocaleString("en", { maximumSignificantDigits: 3 });

/** A number that fits a narrow cell, where a cut one would read as another. */
export function brief(value) {
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e15)) return value.toExponential(1);
  return size < 99_999.5 ? number(value) : value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
}

export const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;

export const score = (run, value) => (value == null ? "" : run.share ? percent(value) : brief(value));

export const signed = (value) => (value < 0 ? "−" : "+") + brief(Math.abs(value));

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** A label or prediction: a number, or a position among the classes. */
export const labelText = (data, value) => (value == null ? "unknown" : (data.classes?.[value] ?? number(value)));
