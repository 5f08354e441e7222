// Following a conversation's event stream, through lost connections and restarts of the server.
import { key, pathOf } from "./api.js";

const retryMs = 3000;

// Calls on.event, on.live, on.status, on.failure and on.connection until the signal aborts.
export function follow(id, next, on, signal) {
  let source, retry;

  function close() {
    clearTimeout(retry);
    source?.close();
  }

  function open() {
    close();
    // A browser has six connections for a server, which tabs in the background must not use up.
    if (document.hidden) return;
    source = new EventSource(`/api/${pathOf(id)}/stream?from=${next}&key=${key()}`);
    source.onopen = () => on.connection(true);
    source.onerror = () => {
      on.connection(false);
      // The browser tries again by itself, with Last-Event-ID, unless the server answered with an error.
      if (source.readyState === EventSource.CLOSED) retry = setTimeout(open, retryMs);
    };
    source.addEventListener("event", (message) => (next = Number(message.lastEventId) + 1));
    source.addEventListener("failure", close);
    for (const name of ["event", "live", "status", "failure"]) {
      source.addEventListener(name, (message) => on[name](JSON.parse(message.data)));
    }
  }

  document.addEventListener("visibilitychange", open, { signal });
  signal.addEventListener("abort", close);
  open();
}
