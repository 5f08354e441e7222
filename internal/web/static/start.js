// The form for a new conversation.
import { get, post } from "./api.js";
import { $, fill, h } from "./dom.js";
import { linkTo } from "./format.js";
import { ask } from "./forms.js";

const fields = $("#start form").elements;

export async function loadChoices() {
  const choices = await get("choices");
  fill($("#agents"), choices.agents.map((agent) => h("option", { value: agent.name, label: agent.description })));
  fill($("#models"), choices.models.map((value) => h("option", { value })));
  fields.path.defaultValue = choices.workspace;
  fields.agent.placeholder = choices.agent;
  fields.model.placeholder = choices.model || "As configured";
  for (const option of fields.sandbox.options) option.defaultSelected = option.value === choices.sandbox;
}

export function askForTask() {
  fields.place.onchange = () => (fields.path.disabled = !fields.place.value);
  fields.place.onchange();
  ask($("#start"), async ({ place, path, questions, ...request }) => {
    if (place) request[place] = path?.trim();
    const { id } = await post("conversations", { ...request, headless: !questions });
    location.hash = linkTo(id);
  });
}
