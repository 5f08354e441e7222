// The list of conversations.
import { get, paced, sleep } from "./api.js";
import { $, h, redraw, say } from "./dom.js";
import { badge, clock, hasEnded, linkTo, toneOf } from "./format.js";

const pollMs = 2000;
const backgroundPollMs = 15000;
const rowsAtOnce = 100;

const groups = [
  ["Needs you", (state) => toneOf(state) === "waiting"],
  ["Working", (state) => toneOf(state) === "busy"],
  ["Ended", hasEnded],
];

let all = [];
let current;
let limit = rowsAtOnce;

export const delegatesOf = (id) => all.filter((c) => c.parent === id).reverse();

function row(c) {
  return h("a.row", { href: linkTo(c.id), ariaCurrent: c.id === current ? "page" : null },
    h("span.task", {}, c.task || c.id),
    h("span.meta", {}, badge(c.state), h("span", {}, c.price), c.started && h("time", {}, clock(c.started))));
}

function group([title, holds], found) {
  const members = found.filter((c) => holds(c.state));
  const more = () => ((limit += rowsAtOnce), draw());
  return members.length > 0 && h("section", {},
    h("h2", {}, title, h("span", {}, String(members.length))),
    members.slice(0, limit).map(row),
    members.length > limit && h("button", { onclick: more }, "Show more"));
}

function draw() {
  const wanted = $("#filter").value.trim().toLowerCase();
  const roots = all.filter((c) => !c.parent);
  const found = roots.filter((c) => `${c.id} ${c.task}`.toLowerCase().includes(wanted));
  const focused = $("#list a:focus")?.hash;
  redraw($("#list"), [found, wanted, current, limit], () =>
    found.length ? groups.map((g) => group(g, found)) : h("p.empty", {}, wanted ? "Nothing matches." : "No conversations yet."));
  rows().find((link) => link.hash === focused)?.focus();
  const waiting = roots.filter((c) => toneOf(c.state) === "waiting").length;
  document.title = waiting ? `(${waiting}) Steadyhands` : "Steadyhands";
}

const rows = () => [...document.querySelectorAll("#list a")];

export function markCurrent(id) {
  current = id;
  draw();
}

// Opens the conversation that many rows further down.
export function step(by) {
  const link = rows()[rows().findIndex((link) => link.ariaCurrent) + by];
  link?.focus();
  link?.click();
}

export const refreshList = paced(async () => {
  try {
    const listing = await get("conversations");
    all = listing.conversations;
    say($("#list-warning"), listing.warning);
    draw();
    document.dispatchEvent(new Event("listed"));
  } catch (error) {
    say($("#list-warning"), error.message);
  }
}, 500);

export async function watchList() {
  $("#filter").oninput = draw;
  document.addEventListener("visibilitychange", refreshList);
  for (;;) {
    refreshList();
    await sleep(document.hidden ? backgroundPollMs : pollMs);
  }
}
