// Wording for states, numbers and times.
import { h } from "./dom.js";

const states = {
  LOADING: ["Starting", "busy"],
  RUNNING: ["Running", "busy"],
  RATE_LIMITED: ["Waiting for the model", "busy"],
  AWAITING_USER_INPUT: ["Needs an answer", "waiting"],
  AWAITING_USER_CONFIRMATION: ["Needs approval", "waiting"],
  PAUSED: ["Paused", "waiting"],
  FINISHED: ["Finished", "good"],
  REJECTED: ["Declined", "quiet"],
  STOPPED: ["Stopped", "quiet"],
  ERROR: ["Failed", "bad"],
};

export const labelOf = (state) => states[state]?.[0] ?? state;
export const toneOf = (state) => states[state]?.[1] ?? "quiet";
export const hasEnded = (state) => !["busy", "waiting"].includes(toneOf(state));
export const badge = (state) => h(`span.state.${toneOf(state)}`, {}, labelOf(state));

export const linkTo = (id) => `#/${encodeURIComponent(id)}`;
export const count = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
export const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

export function clock(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime).format(date);
}

const spelt = (character) => `\\u${character.codePointAt(0).toString(16).padStart(4, "0")}`;

// Spells out every character that cannot be seen, or that would reorder the text around it.
export const visible = (text = "") => text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, spelt);

// Like visible, for prose: it keeps the joiners that emoji and many scripts need.
export const legible = (text = "") => text.replace(/(?![\n\r\t])[\p{Cc}\p{Bidi_Control}]/gu, spelt);
