// What a conversation waits for: a decision on an action, or a way out of a loop.
import { previewOf } from "./diff.js";
import { $, h, redraw } from "./dom.js";
import { clock, linkTo, plural, visible } from "./format.js";
import { button, onSubmit } from "./forms.js";

// The second half of a double click must not approve the action that comes next.
const armingMs = 700;

function decision(conversation, { action }) {
  const approve = button("button.primary.approve", "Approve", () => conversation.send("confirm", { action }));
  approve.disabled = true;
  setTimeout(() => (approve.disabled = false), armingMs);
  const reject = h("button.reject", {}, "Reject and stop");
  const reason = h("input", { name: "reason", placeholder: "Reason, if you reject it", ariaLabel: "Reason to reject", autocomplete: "off" });
  reason.oninput = () => (reject.textContent = reason.value.trim() ? "Reject and go on" : "Reject and stop");
  return onSubmit(h("form.choices", {}, approve, reject, reason), (fields) => conversation.send("reject", { ...fields, action }));
}

function confirmation(conversation, { status, preview }) {
  const { pending } = status;
  const lines = preview.trimEnd().split("\n").length;
  return h("section.callout", {},
    h("header", {},
      h("h2", {}, "Approve this action?"),
      h(`span.tag.${pending.risk === "HIGH" ? "bad" : "waiting"}`, {}, `${pending.risk.toLowerCase()} risk`),
      h("span.remark", {}, visible([pending.reason, lines > 1 && plural(lines, "line")].filter(Boolean).join(" · "))),
      pending.conversation !== status.id && h("a", { href: linkTo(pending.conversation) }, "Asked by a delegate"),
      pending.deadline && h("span.remark", {}, `Rejected at ${clock(pending.deadline)} unless approved`)),
    h("div.preview", { tabIndex: 0, role: "region", ariaLabel: "The whole action" }, previewOf(pending.tool, preview)),
    !status.parent && decision(conversation, pending));
}

function recovery(conversation, { reason }) {
  const way = (how, label) => button(`button.${how}`, label, () => conversation.send("recover", { how }));
  return h("section.callout", {},
    h("header", {}, h("h2", {}, "The agent is going round in a loop"), h("span.remark", {}, reason)),
    h("div.choices", {}, way("rewind", "Rewind to before the loop"), way("restart", "Restart from your last message"), way("stop", "Stop")));
}

export function drawAttention(conversation, detail) {
  const { status } = detail;
  const looping = status.state === "PAUSED" && status.loop && !status.parent;
  const failure = status.state === "ERROR" && status.reason;
  redraw($("#attention"), [status.id, status.pending, looping, failure], () => [
    status.pending && confirmation(conversation, detail),
    looping && recovery(conversation, status),
    failure && h("p.error", {}, failure),
  ]);
}
