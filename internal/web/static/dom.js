// Building elements. A string only ever becomes a text node, except in markdown().

export const $ = (selector, root = document) => root.querySelector(selector);

const present = (children) => children.flat(Infinity).filter(Boolean);

// h("a.row.current", {href}, ...children). Children that are false, empty or missing are left out.
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

const drawn = new WeakMap();

// Redraws an element only when its data has changed, so that focus, selection and typed text stay.
export function redraw(element, data, build) {
  const key = JSON.stringify(data);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  fill(element, build());
}

// Shows a line of text in an element, or hides the element if there is none.
export function say(element, text) {
  element.textContent = text || "";
  element.hidden = !text;
}

// A <details> whose body is built when it is first opened.
export function fold(selector, summary, build, open = false) {
  const body = h("div.body");
  const element = h(selector, { open }, h("summary", {}, summary), body);
  element.rebuild = () => element.open && fill(body, build());
  element.ontoggle = element.rebuild;
  element.rebuild();
  return element;
}

const rules = { createHTML: (html) => html };
const policy = window.trustedTypes?.createPolicy("markdown", rules) ?? rules;

// Takes only the `html` of an event, which the server has rendered without raw HTML, images or unsafe links.
export const markdown = (html) => h("div.prose", { innerHTML: policy.createHTML(html) });
