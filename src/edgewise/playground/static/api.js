// Requests to the server. A refusal becomes an error that holds the server's sentence.

async function request(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The playground has stopped. Start it again with: edgewise play");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The request failed (${response.status}). The terminal may say why.`);
}

export const get = (path) => request(path);

export const post = (path, body = {}) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** `work`, run once at a time. Of the calls that come meanwhile, as a slider's do, only the last is made. */
export function coalesced(work) {
  let running = false;
  let waiting = null;
  return async (...values) => {
    waiting = values;
    if (running) return;
    running = true;
    while (waiting) {
      const next = waiting;
      waiting = null;
      await work(...next).catch(reportError);
    }
    running = false;
  };
}
