// One open conversation: loads it, follows it, and hands what arrives to the parts of the page.
import { get, paced, pathOf, post, sleep } from "./api.js";
import { drawAttention } from "./attention.js";
import { drawChanges } from "./changes.js";
import { drawChart } from "./chart.js";
import { bindComposer, drawHeading } from "./controls.js";
import { drawDetails } from "./details.js";
import { $, redraw, say } from "./dom.js";
import { linkTo } from "./format.js";
import { ask } from "./forms.js";
import { refreshList } from "./list.js";
import { follow } from "./stream.js";
import { Timeline } from "./timeline.js";

const retryMs = 3000;
const parts = ["#title", "#standing", "#controls", "#attention", "#changes", "#plan", "#delegates", "#spend", "#chart", "#facts"];

export class Conversation {
  #closing = new AbortController();
  #detail;

  refresh = this.#reader("", 300, (detail) => this.#draw(detail));
  #refreshChart = this.#reader("/costs", 1000, ({ points }) => drawChart(points));
  #refreshChanges = this.#reader("/diff", 1500, (changes) => drawChanges(this.id, changes), (error) => drawChanges(this.id, { error }));

  constructor(id) {
    this.id = id;
    this.signal = this.#closing.signal;
    for (const part of parts) redraw($(part), null, () => []);
    say($("#fault"));
    $("#connection").hidden = true;
    this.timeline = new Timeline(this);
    this.showTab("timeline");
    bindComposer(this);
    document.addEventListener("listed", () => this.#detail && drawDetails(this.#detail), { signal: this.signal });
    this.#load();
  }

  close() {
    this.#closing.abort();
  }

  get(path) {
    return get(pathOf(this.id) + path);
  }

  async send(command, body) {
    try {
      return await post(`${pathOf(this.id)}/${command}`, body);
    } finally {
      this.refresh();
    }
  }

  showTab(name) {
    document.body.dataset.tab = name;
    for (const tab of document.querySelectorAll("[data-show]")) tab.ariaPressed = String(tab.dataset.show === name);
    if (name === "changes") this.#refreshChanges();
  }

  // Offers to rewind to an event or fork from it.
  revisit(event) {
    $("#revisit h2").textContent = `Go back to event ${event}`;
    ask($("#revisit"), async (fields, choice) => {
      if (choice === "rewind") return this.send("rewind", { event });
      location.hash = linkTo((await this.send("fork", { ...fields, event })).id);
    });
  }

  #reader(path, pauseMs, draw, fail = (error) => say($("#fault"), error.message)) {
    return paced(async () => {
      if (this.signal.aborted) return;
      const outcome = await this.get(path).then((value) => () => draw(value), (error) => () => fail(error));
      if (!this.signal.aborted) outcome();
    }, pauseMs);
  }

  async #load() {
    while (!this.signal.aborted) {
      this.refresh();
      // A conversation that has only just been started has no log yet.
      const page = await this.get("/events").catch((error) => (error.status === 404 ? { events: [], length: 0 } : { error }));
      if (this.signal.aborted) return;
      if (!page.error) return this.#follow(page);
      say($("#fault"), page.error.message);
      await sleep(retryMs);
    }
  }

  #follow({ events, length }) {
    this.timeline.show(events);
    if (length) this.#refreshChart();
    follow(this.id, length, {
      event: (event) => this.#onEvent(event),
      live: (live) => this.timeline.showLive(live),
      status: () => this.#onStatus(),
      failure: ({ error }) => say($("#fault"), error),
      connection: (up) => this.#onConnection(up),
    }, this.signal);
  }

  #onEvent(event) {
    this.timeline.add(event);
    this.refresh();
    if (event.spend) this.#refreshChart();
    if (document.body.dataset.tab === "changes") this.#refreshChanges();
  }

  #onStatus() {
    this.refresh();
    refreshList();
    if (document.body.dataset.tab === "changes") this.#refreshChanges();
  }

  #onConnection(up) {
    $("#connection").hidden = up || !this.#detail;
    if (!up) return;
    say($("#fault"));
    this.timeline.showLive({});
  }

  #draw(detail) {
    this.#detail = detail;
    drawHeading(this, detail.status);
    drawAttention(this, detail);
    drawDetails(detail);
    this.timeline.showStatus(detail.status);
  }
}
