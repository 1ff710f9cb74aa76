// The kinds of chart that several views draw, on Observable Plot.

import { html } from "./parts.js";

export const [BLUE, ORANGE, GREY, RED] = ["#2458b3", "#d9730d", "#7a8494", "#c23b32"];
const MULTIPLE_WIDTH = 270;
const LONGEST_LABEL = 24;

export const date = (month) => new Date(`${month}-01`);
export const monthOf = (row) => date(row.month);
export const inPoints = (field) => (row) => (row[field] == null ? NaN : 1e4 * row[field]);
export const zero = () => Plot.ruleY([0], { stroke: GREY, strokeOpacity: 0.6 });
const pageWidth = () => document.querySelector("main").clientWidth;
const short = (name) => (name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name);
const roomFor = (names) => 16 + 7 * d3.max(names, (name) => short(name).length);

export function plot({ x, y, ...options }) {
  const frame = { width: pageWidth(), height: 280, marginLeft: 56, marginTop: 28, marginBottom: 38 };
  return Plot.plot({
    ...frame,
    style: { fontSize: "12px" },
    ...options,
    x: { label: null, ...x },
    y: { grid: true, ...y },
  });
}

/** The keys of `rows`, from the largest mean size of `value`. */
export function largestFirst(rows, key, value) {
  return d3.groupSort(
    rows,
    (own) => -(d3.mean(own, (row) => Math.abs(value(row))) ?? -1),
    (row) => row[key],
  );
}

/** A small chart over time for each of `names`. All have one time axis, and `domain`, if it is given. */
export function multiples(rows, key, names, domain, marks) {
  const across = Math.max(Math.min(Math.floor(pageWidth() / MULTIPLE_WIDTH), names.length), 1);
  const width = Math.min(pageWidth() / across, 760) - 12;
  const groups = d3.group(rows, (row) => row[key]);
  const options = {
    width,
    height: Math.min(0.6 * width, 320),
    marginLeft: 50,
    marginRight: 12,
    marginTop: 8,
    marginBottom: 30,
    style: { fontSize: "11px" },
    x: { domain: d3.extent(rows, monthOf), ticks: width / 90 },
    y: { domain, label: null, ticks: 4, nice: true },
  };
  const one = (name) => html`<div data-name=${name} style=${{ width: `${width}px` }}>
    <h3 title=${name}>${name}</h3>${plot({ ...options, marks: [zero(), marks(groups.get(name))] })}
  </div>`;
  return html`<div class="multiples">${names.map(one)}</div>`;
}

/** Each characteristic's mean of `value`, by year or, over a short span, by month. */
export function heatmap(rows, names, value, color, yearOf = (month) => month.getUTCFullYear()) {
  const yearly = new Set(rows.map((row) => row.month)).size > 36;
  const period = (row) => (yearly ? `${yearOf(monthOf(row))}` : row.month);
  const cells = d3.flatRollup(
    rows,
    (own) => d3.mean(own, value),
    (row) => row.characteristic,
    period,
  );
  const periods = d3.sort(new Set(cells.map((cell) => cell[1])));
  const every = Math.ceil((periods.length * 60) / (pageWidth() - roomFor(names)));
  const channels = { y: { value: "0", label: "characteristic" }, x: { value: "1", label: "period" }, fill: "2" };
  return plot({
    height: 36 + names.length * (names.length > 30 ? 14 : 24),
    marginLeft: roomFor(names),
    marginBottom: 8,
    x: {
      type: "band",
      axis: "top",
      domain: periods,
      ticks: periods.filter((_, at) => at % every === 0),
      padding: 0.04,
    },
    y: { type: "band", domain: names, label: null, grid: false, tickSize: 0, tickFormat: short, padding: 0.06 },
    color: { scheme: "blues", legend: true, ...color },
    marks: [Plot.cell(cells, { ...channels, tip: true })],
  });
}

/** A bar for each row, in their order. */
export function bars(rows, key, value, x, width = pageWidth()) {
  const names = rows.map((row) => row[key]);
  return plot({
    width,
    height: 50 + 20 * rows.length,
    marginTop: 4,
    marginLeft: roomFor(names),
    x: { grid: true, ...x },
    y: { type: "band", domain: names, label: null, grid: false, tickSize: 0, tickFormat: short },
    marks: [
      Plot.barX(rows, { x: value, y: key, fill: (row) => (value(row) < 0 ? RED : BLUE), tip: true }),
      Plot.ruleX([0]),
    ],
  });
}

/** Size classes go from the smallest, and other groups by name. */
export const inOrder = (groups) =>
  d3.sort(
    new Set(groups),
    (name) => ["micro", "small", "large", "smallest_60", "middle_20", "largest_20"].indexOf(name),
    (name) => name,
  );

export function legend(domain, range) {
  return Plot.legend({ color: { type: "categorical", domain, range } });
}
