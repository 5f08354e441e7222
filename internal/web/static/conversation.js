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
  // What is wrong at present, by the part of the API that said so.
  #faults = {};

  refresh = this.#reader("", 300, (detail) => this.#draw(detail));
  #refreshChart = this.#reader("/costs", 1000, ({ points }) => drawChart(points));
  #refreshChanges = this.#reader("/diff", 1500, (changes) => drawChanges(this.id, changes), { absent: true });

  constructor(id) {
    this.id = id;
    this.signal = this.#closing.signal;
    for (const part of parts) redraw($(part), null, () => []);
    say($("#fault"));
    $("#connection").hidden = true;
    this.timeline = new Timeline(this);
    this.showTab("timeline");
    bindComposer(this);
    document.addEventListener("listed", () => this.#detail && drawDetails(this.#detail, this.timeline.model), { signal: this.signal });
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

  #report(source, fault) {
    this.#faults[source] = fault;
    say($("#fault"), Object.values(this.#faults).find(Boolean));
  }

  // Reads until there is an answer, and returns nothing once the conversation is closed. `absent` stands in for a 404.
  async #insist(path, absent) {
    while (!this.signal.aborted) {
      const answer = await this.get(path).catch((error) => (error.status === 404 && absent) || error);
      if (this.signal.aborted) return;
      const failed = answer instanceof Error;
      this.#report(path, failed && answer.message);
      if (!failed) return answer;
      await sleep(retryMs);
    }
  }

  #reader(path, pauseMs, draw, absent) {
    return paced(async () => {
      const answer = await this.#insist(path, absent);
      if (answer) draw(answer);
    }, pauseMs);
  }

  async #load() {
    this.refresh();
    // A conversation that has only just been started has no log yet.
    const page = await this.#insist("/events", { events: [], length: 0 });
    if (page) this.#follow(page);
  }

  #follow({ events, length }) {
    this.timeline.show(events);
    if (length) this.#refreshChart();
    follow(this.id, length, {
      event: (event) => this.#onEvent(event),
      live: (live) => this.timeline.showLive(live),
      status: () => this.#onStatus(),
      failure: ({ error }) => this.#report("/stream", error),
      connection: (up) => this.#onConnection(up),
    }, this.signal);
  }

  #onEvent(event) {
    this.timeline.add(event);
    this.#onNews();
    if (event.spend) this.#refreshChart();
  }

  #onStatus() {
    this.#onNews();
    refreshList();
  }

  #onNews() {
    this.refresh();
    if (document.body.dataset.tab === "changes") this.#refreshChanges();
  }

  #onConnection(up) {
    $("#connection").hidden = up || !this.#detail;
    if (!up) return;
    this.#report("/stream");
    this.timeline.showLive({});
  }

  #draw(detail) {
    this.#detail = detail;
    drawHeading(this, detail.status);
    drawAttention(this, detail);
    drawDetails(detail, this.timeline.model);
    this.timeline.showStatus(detail.status);
  }
}
