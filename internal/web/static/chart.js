// Cost over time. Where a price is unknown, it draws tokens instead.
import { $, h, redraw } from "./dom.js";
import { clock, count } from "./format.js";

const [width, height, margin] = [260, 72, 4];

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function chart(points) {
  const [first, last] = [points[0], points.at(-1)];
  const measure = last.cost ? "cost" : "tokens";
  const worded = (point) => (last.cost ? point.price : `${count(point.tokens)} tokens`);
  const since = (point) => new Date(point.time) - new Date(first.time);
  const x = (point) => margin + ((width - 2 * margin) * since(point)) / (since(last) || 1);
  const y = (point) => height - ((height - margin) * point[measure]) / (last[measure] || 1);
  const line = points.map((point) => `${x(point)},${y(point)}`).join(" ");

  const dot = svg("circle", { r: 3 });
  const reading = h("span");
  const point = (at, text) => {
    dot.setAttribute("cx", x(at));
    dot.setAttribute("cy", y(at));
    reading.textContent = text;
  };
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${measure} over time, up to ${worded(last)}` },
    svg("polygon", { points: `${x(first)},${height} ${line} ${x(last)},${height}` }), svg("polyline", { points: line }), dot);
  picture.onpointerleave = () => point(last, `${measure} over time`);
  picture.onpointermove = ({ offsetX }) => {
    const at = points.findLast((p) => x(p) <= (offsetX * width) / picture.clientWidth) ?? first;
    point(at, `${worded(at)} at #${at.event}`);
  };
  picture.onpointerleave();
  return [picture, h("p.axis", {}, h("time", {}, clock(first.time)), reading, h("time", {}, clock(last.time)))];
}

export function drawChart(points) {
  redraw($("#chart"), points, () => points.length > 1 && chart(points));
}
