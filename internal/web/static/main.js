// Routes and keys. The address is #/ID for a conversation.
import { Conversation } from "./conversation.js";
import { $ } from "./dom.js";
import { markCurrent, step, watchList } from "./list.js";
import { askForTask, loadChoices } from "./start.js";

let conversation;

function route() {
  const id = location.hash.startsWith("#/") ? decodeURIComponent(location.hash.slice(2)) : "";
  conversation?.close();
  document.body.dataset.view = id ? "conversation" : "home";
  conversation = id ? new Conversation(id) : undefined;
  markCurrent(id);
}

// No key approves an action: that takes the button.
const keys = {
  n: askForTask,
  j: () => step(1),
  k: () => step(-1),
  "/": () => $("#filter").focus(),
  a: () => $("#attention :is(.preview, button)")?.focus(),
  m: () => $("#composer textarea").focus(),
  t: () => conversation?.showTab("timeline"),
  c: () => conversation?.showTab("changes"),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  if (event.target.matches("input, textarea")) {
    if (event.key === "Escape") event.target.blur();
  } else if (Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
});

for (const button of document.querySelectorAll("[data-start]")) button.onclick = askForTask;
for (const tab of document.querySelectorAll("[data-show]")) tab.onclick = () => conversation.showTab(tab.dataset.show);
addEventListener("hashchange", route);
route();
watchList();
// The list reports a server that does not answer, and the form works without its suggestions.
loadChoices().catch(() => {});
