// A conversation's heading, its buttons, and the box for messages.
import { $, h, redraw } from "./dom.js";
import { badge, clock, hasEnded, linkTo, toneOf } from "./format.js";
import { ask, button, onSubmit } from "./forms.js";

const composer = $("#composer");
const box = composer.elements.text;

const prompts = {
  AWAITING_USER_INPUT: "Answer the agent",
  AWAITING_USER_CONFIRMATION: "A message rejects the action",
};

function buttons(conversation, { state, parent }) {
  const command = (name, label) => button(`button.${name}`, label, () => conversation.send(name));
  if (parent) return h("a.button", { href: linkTo(parent) }, "Open the parent");
  if (state === "FINISHED") return [];
  if (hasEnded(state)) return button("button.resume", "Resume…", () => ask($("#resume"), (limits) => conversation.send("resume", limits)));
  return [state === "PAUSED" ? command("resume", "Resume") : command("pause", "Pause"), command("stop", "Stop")];
}

function remarks(status) {
  return [
    !status.pending && (status.reason || status.doing),
    // While it waits for a person, the hint names signals, for which the page has buttons.
    toneOf(status.state) !== "waiting" && !status.pending && status.hint,
    status.next_try && `next try at ${clock(status.next_try)}`,
    status.queued && `${status.queued} queued for the next step`,
  ].filter(Boolean).join(" · ");
}

export function drawHeading(conversation, status) {
  const { id, task, state, parent } = status;
  const remark = remarks(status);
  redraw($("#title"), [id, task], () => task || id);
  redraw($("#standing"), [state, remark], () => [badge(state), h("span.remark", { title: remark }, remark)]);
  redraw($("#controls"), [id, state, parent], () => buttons(conversation, status));
  $("#conversation").classList.toggle("delegate", Boolean(parent));
  // A pending action has a box of its own for the reason, but a message that is being written stays.
  composer.hidden = Boolean(parent || (status.pending && !box.value && document.activeElement !== box));
  box.placeholder = prompts[state] ?? (hasEnded(state) ? "Send a message to go on" : "Message the agent");
}

// Each conversation keeps its own draft, so that none is sent to another by mistake.
export function bindComposer(conversation) {
  const draft = `draft ${conversation.id}`;
  composer.hidden = true;
  box.value = sessionStorage.getItem(draft) ?? "";
  box.oninput = () => sessionStorage.setItem(draft, box.value);
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    composer.requestSubmit();
  };
  onSubmit(composer, async ({ text }) => {
    await conversation.send("message", { text });
    sessionStorage.removeItem(draft);
    if (!conversation.signal.aborted) composer.reset();
  });
}
