// The panel beside the timeline: plan, delegates, totals and settings.
import { $, h, redraw } from "./dom.js";
import { badge, count, hasEnded, linkTo, plural } from "./format.js";
import { delegatesOf } from "./list.js";

const progress = { done: "Done", in_progress: "In progress", todo: "To do" };

function plan(tasks) {
  const done = tasks.filter((task) => task.status === "done").length;
  const item = ({ status, title, notes }) =>
    h("li", { className: Object.hasOwn(progress, status) ? status : "", title: notes ?? "" },
      h("span.mark", { role: "img", ariaLabel: progress[status] }), title);
  return [h("h2", {}, "Plan", h("span", {}, `${done} of ${tasks.length}`)), h("ol", {}, tasks.map(item))];
}

function delegates(all) {
  const row = (d) => h("a.row", { href: linkTo(d.id) },
    h("span.task", {}, d.task || d.id), h("span.meta", {}, badge(d.state), h("span", {}, d.agent), h("span", {}, d.price)));
  return [h("h2", {}, "Delegates"), all.map(row)];
}

function spend(price, total) {
  const tokens = (total.input_tokens ?? 0) + (total.output_tokens ?? 0);
  const cached = total.cached_tokens && ` · ${Math.round((100 * total.cached_tokens) / total.input_tokens)}% cached`;
  return [h("p.figure", {}, price), h("p.remark", {}, plural(total.steps ?? 0, "step"), ` · ${count(tokens)} tokens`, cached)];
}

function factsOf({ status, settings }, model) {
  const verdict = status.check_passed ? " (passed)" : " (not passed)";
  return Object.entries({
    Id: status.id,
    Agent: status.agent,
    Model: model || status.model,
    Clone: settings.repo,
    Folder: status.workspace,
    Sandbox: settings.sandbox,
    Confirm: settings.confirm,
    Until: settings.until && settings.until + (hasEnded(status.state) ? verdict : ""),
    Limits: [status.max_iterations && plural(status.max_iterations, "step"), status.max_budget && `$${status.max_budget}`].filter(Boolean).join(", "),
  }).filter(([, value]) => value);
}

export function drawDetails(detail, model) {
  const { status, price, temporal_url: href } = detail;
  const children = delegatesOf(status.id);
  const facts = factsOf(detail, model);
  redraw($("#plan"), [status.plan], () => status.plan && plan(status.plan));
  redraw($("#delegates"), children, () => children.length && delegates(children));
  redraw($("#spend"), status.total, () => spend(price, status.total));
  redraw($("#facts"), facts, () => [
    h("h2", {}, "Setup"),
    h("dl", {}, facts.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)])),
    href && h("a.button", { href, target: "_blank", rel: "noopener noreferrer" }, "Open in Temporal ↗"),
    !status.parent && h("p.remark", {}, "To rewind or fork, choose an event's number in the timeline."),
  ]);
}
