// Submitting forms and pressing buttons: once at a time, with the server's refusal shown.
import { $, h, say } from "./dom.js";

const toastMs = 8000;
let toastTimer;

function toast(text) {
  say($("#toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => say($("#toast")), toastMs);
}

async function attempt(element, work, report) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    report(error.message);
  } finally {
    element.ariaBusy = "false";
  }
}

export function button(selector, label, work) {
  const element = h(selector, { type: "button", onclick: () => attempt(element, work, toast) }, label);
  return element;
}

// Calls work with the fields that are filled in, and the value of the button that was pressed.
export function onSubmit(form, work, report = toast) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const filled = [...new FormData(form)].filter(([, value]) => value.trim());
    const typed = filled.map(([name, value]) => [name, form.elements[name].type === "number" ? Number(value) : value]);
    attempt(form, () => work(Object.fromEntries(typed), event.submitter?.value), report);
  };
  return form;
}

// Shows a dialog until it is cancelled or its work succeeds.
export function ask(dialog, work) {
  const form = $("form", dialog);
  const error = $(".error", dialog);
  const submit = async (fields, choice) => {
    await work(fields, choice);
    dialog.close();
    form.reset();
  };
  say(error);
  onSubmit(form, submit, (text) => say(error, text));
  $("[data-close]", dialog).onclick = () => dialog.close();
  form.onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit();
  dialog.showModal();
}
