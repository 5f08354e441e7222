// The card of one action, which its output and then its result fill in.
import { diffOf, plain, previewOf, statsOf, withoutNames } from "./diff.js";
import { fill, fold, h, markdown } from "./dom.js";
import { linkTo, visible } from "./format.js";

const verbs = {
  execute_bash: "Run", str_replace_editor: "File", apply_patch: "Edit", glob: "Find", grep: "Search", think: "Think",
  task_tracker: "Plan", wait: "Wait", delegate: "Delegate", ask_user: "Ask", finish: "Finish", decline: "Decline",
};
const edits = { view: "Read", create: "Create", str_replace: "Edit", insert: "Edit", undo_edit: "Undo" };
const tones = { failed: "bad", error: "bad", rejected: "waiting", unknown: "waiting" };
const endings = { FINISHED: ["Finished", "good"], REJECTED: ["Declined", "quiet"], AWAITING_USER_INPUT: ["Question", "waiting"] };
const shortDiffLines = 24;

// Returns a verb, and the summary less the word that the verb stands for.
function headline({ tool, args, summary = "" }) {
  if (!Object.hasOwn(verbs, tool)) return ["Tool", summary || tool];
  if (tool === "execute_bash") return [verbs[tool], summary];
  const verb = (tool === "str_replace_editor" && Object.hasOwn(edits, args?.command) && edits[args.command]) || verbs[tool];
  return [verb, summary.replace(/^\S+ /, "")];
}

function verdict({ outcome, exit_code: code, diff, differs }) {
  return [
    diff && statsOf(diff),
    differs && h("span.tag.waiting", { title: differs }, "differs"),
    outcome === "ok"
      ? !diff && h("span.good", { role: "img", ariaLabel: "succeeded" }, "✓")
      : h(`span.tag.${tones[outcome] ?? "quiet"}`, {}, code ? `exit ${code}` : outcome),
  ];
}

function ending({ html, result: { ending: { state, checked, outputs } } }) {
  const [title, tone] = endings[state];
  return h(`section.ending.${tone}`, {},
    h("h2", {}, title, checked && h("span.tag.good", {}, "check passed")),
    html && markdown(html),
    outputs && plain(JSON.stringify(outputs, null, 2)));
}

export const imagesOf = (event) =>
  (event.images ?? []).map((image) => h("img.picture", { src: `data:${image.media_type};base64,${image.data}`, alt: "An image that the model was shown" }));

export class ActionCard {
  #state = h("span.verdict");
  #output = h("pre.output", { hidden: true });

  // A result whose reply is not loaded makes do with an action that has only a tool.
  constructor(action, preview) {
    Object.assign(this, { action, preview });
    const [verb, what] = headline(action);
    this.details = fold("details.card", [h("span.verb", {}, verb), h("code.what", {}, what), this.#state], () => this.#body());
    this.element = h("div.action", {}, this.details, this.#output);
  }

  #body() {
    const { action, preview, event } = this;
    const result = event?.result;
    if (result?.diff) return diffOf(result.tool === "str_replace_editor" ? withoutNames(result.diff) : result.diff);
    return [
      preview && preview !== action.summary && previewOf(action.tool, preview),
      result?.differs && plain(result.differs),
      plain(event ? event.text || "No output." : "No result yet."),
      event && imagesOf(event),
      result?.delegate && h("a.button", { href: linkTo(result.delegate) }, "Open the delegate"),
    ];
  }

  showOutput(text) {
    this.#output.hidden = !text;
    this.#output.textContent = visible(text);
    this.#output.scrollTop = this.#output.scrollHeight;
  }

  settle(event) {
    this.event = event;
    const { result } = event;
    if (result.ending) return fill(this.element, ending(event));
    fill(this.#state, verdict(result));
    this.#output.remove();
    this.details.open ||= result.diff?.split("\n").length <= shortDiffLines;
    this.details.rebuild();
  }
}
