// The timeline: the end of the log, which grows at the bottom as events arrive and at the top on demand.
import { ActionCard } from "./action.js";
import { $, fill, h, say } from "./dom.js";
import { lookOf } from "./entries.js";
import { clock, legible, plural, toneOf } from "./format.js";
import { button } from "./forms.js";

// While the view follows the end, it lets go of old events, so that a page left open stays quick.
const [mostEvents, keptEvents] = [2000, 200];
const nearEnd = 60;

const scroller = $("#scroller");

export class Timeline {
  #events = [];
  #cards = new Map();
  #following = true;
  #streaming;
  #rows = h("ol.rows");
  #live = h("p.live", { hidden: true });
  #working = h("p.working", { hidden: true }, "Working");
  #earlier = button("button.earlier", "", () => this.#loadEarlier());

  constructor(conversation) {
    this.conversation = conversation;
    this.#earlier.hidden = true;
    const column = h("div.column", {}, this.#earlier, this.#rows, this.#live, this.#working);
    fill(scroller, column);
    this.#followEnd(column);
  }

  #followEnd(column) {
    const follow = (on) => ($("#latest").hidden = this.#following = on);
    const toEnd = () => this.#following && (scroller.scrollTop = scroller.scrollHeight);
    const atEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < nearEnd;
    let top = 0;
    scroller.onscroll = () => {
      // Only a move upwards lets go of the end: the end also moves away when the page grows.
      if (atEnd() || scroller.scrollTop < top) follow(atEnd());
      top = scroller.scrollTop;
    };
    // What a person unfolds must stay where it is.
    scroller.onclick = ({ target }) => {
      if (!target.closest("summary")) return;
      this.#following = false;
      setTimeout(() => follow(atEnd()), 100);
    };
    $("#latest").onclick = () => (follow(true), toEnd());
    follow(true);
    const sizes = new ResizeObserver(toEnd);
    sizes.observe(column);
    sizes.observe(scroller);
    this.conversation.signal.addEventListener("abort", () => sizes.disconnect());
  }

  // The model that gave the latest reply.
  get model() {
    return this.#events.findLast((event) => event.reply)?.reply.model;
  }

  show(events) {
    this.#events = events;
    this.#cards.clear();
    fill(this.#rows, events.map((event) => this.#rowsOf(event)));
    this.#review();
  }

  add(event) {
    this.showLive({});
    this.#events.push(event);
    if (this.#following && this.#events.length > mostEvents) return this.show(this.#events.slice(-keptEvents));
    this.#rows.append(...this.#rowsOf(event));
    if (event.kind === "rewind") this.#review();
  }

  showLive({ action, text }) {
    this.#streaming?.showOutput("");
    this.#streaming = this.#cards.get(action);
    this.#streaming?.showOutput(text);
    say(this.#live, this.#streaming ? "" : legible(text));
  }

  showStatus({ state }) {
    this.#working.hidden = toneOf(state) !== "busy";
  }

  async #loadEarlier() {
    const first = this.#events[0];
    const { events } = await this.conversation.get(`/events?before=${first.id}`);
    if (this.conversation.signal.aborted || first !== this.#events[0]) return;
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    this.#events.unshift(...events);
    this.#rows.prepend(...events.flatMap((event) => this.#rowsOf(event)));
    this.#review();
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }

  #rowsOf(event) {
    if (event.result) return this.#settle(event);
    const look = lookOf(event);
    const actions = (event.reply?.actions ?? []).map((action) => this.#cardRow(action, event));
    return look ? [this.#number(h("li", {}, look), event), ...actions] : actions;
  }

  #cardRow(action, event) {
    const orphan = this.#cards.get(action.id);
    const card = new ActionCard(action, event.previews?.[action.id]);
    card.row = h("li", { eventID: event.id }, card.element);
    this.#cards.set(action.id, card);
    if (orphan?.event) {
      orphan.row.remove();
      this.#settle(orphan.event);
    }
    return card.row;
  }

  // Puts a result in its action's card, and returns a new row only if that action is not loaded.
  #settle(event) {
    const { action: id, tool } = event.result;
    const rows = this.#cards.has(id) ? [] : [this.#cardRow({ id, tool }, event)];
    const card = this.#cards.get(id);
    card.settle(event);
    this.#number(card.row, event);
    return rows;
  }

  #number(row, { id, time }) {
    row.eventID = id;
    const label = `Rewind to event ${id} or fork from it`;
    const onclick = () => this.conversation.revisit(id);
    if (id > 0) row.append(h("button.number", { onclick, ariaLabel: label, title: `${label} · ${clock(time)}` }, String(id)));
    return row;
  }

  // Offers what is not loaded, and greys out what rewinds have taken back. A rewind can itself be taken back.
  #review() {
    const first = this.#events[0]?.id;
    say(this.#earlier, first ? `Show earlier (${plural(first, "event")})` : "");
    const undone = new Set();
    let kept = Infinity;
    for (const event of this.#events.toReversed()) {
      if (event.id > kept) undone.add(event.id);
      else if (event.kind === "rewind") kept = event.view.to;
    }
    for (const row of this.#rows.children) row.classList.toggle("undone", undone.has(row.eventID));
  }
}
