// Talking to the server. The cookie alone does not open the API: see gate.go.

const login = location.hash.match(/^#key=(\w+)$/);
if (login) {
  localStorage.setItem("key", login[1]);
  history.replaceState(null, "", "/");
}

export const key = () => localStorage.getItem("key") ?? "";
export const pathOf = (id) => `conversations/${encodeURIComponent(id)}`;

async function request(path, options) {
  const response = await fetch(`/api/${path}`, { ...options, headers: { "Steady-Key": key() } }).catch(() => {
    throw new Error("The server does not answer. Check that `steady web` still runs.");
  });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

export const get = (path) => request(path);
export const post = (path, body = {}) => request(path, { method: "POST", body: JSON.stringify(body) });

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Returns a function that asks for `work` to be done. Runs never overlap, so an old answer cannot replace a newer one,
// and all that is asked during a run or the pause after it is met by one more.
export function paced(work, pauseMs) {
  let wanted = false;
  let running = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
        await sleep(pauseMs);
      }
    } finally {
      running = false;
    }
  };
}
