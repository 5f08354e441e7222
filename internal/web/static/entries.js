// How each kind of event looks, actions and their results aside.
import { imagesOf } from "./action.js";
import { plain } from "./diff.js";
import { fold, h, markdown } from "./dom.js";
import { clock, labelOf, legible, plural } from "./format.js";

const aside = (title, text) => fold("details.aside", title, () => plain(text));
const rule = (text, time) => h("p.rule", {}, h("span", {}, text, " · ", h("time", {}, clock(time))));
const notableStates = ["PAUSED", "RATE_LIMITED", "STOPPED", "ERROR"];

const looks = {
  system: ({ text, system }) => aside(`Instructions for ${system.agent}, with ${plural(system.tools?.length ?? 0, "tool")}`, text),
  message: (event) => h("div.message", {}, h("h2", {}, "You", h("time", {}, clock(event.time))), h("p", {}, legible(event.text)), imagesOf(event)),
  reply: ({ html, reply }) => (html || reply.reasoning) && h("div.reply", {}, reply.reasoning && aside("Reasoning", reply.reasoning), html && markdown(html)),
  note: ({ text = "" }) => aside(`Note to the agent: ${legible(text.slice(0, 200))}`, text),
  condensation: ({ view }) => aside("Earlier steps were condensed", view.summary || "Old results were shortened."),
  rewind: ({ view, time }) => rule(`Rewound to event ${view.to}`, time),
  state: ({ state, time }) => notableStates.includes(state.to) && rule([labelOf(state.to), state.reason].filter(Boolean).join(": "), time),
};

// Returns nothing for an event that is of no interest to people.
export const lookOf = (event) => looks[event.kind]?.(event);
