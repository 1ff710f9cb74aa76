// What pages are made of. `html` puts every value in as text, never as markup.
// Handlers go in as ${{ onclick }}: the content security policy would take onclick=${...} for an inline script.

import { choose } from "./place.js";
import { html } from "./vendor/htl/index.js";

export { html };

// A spreadsheet runs a cell that starts like this. The service's own CSV files follow the same rule.
const FORMULA = /^([=@\t\r]|[-+].*[^\d.])/;

export const percent = d3.format(".2%");
export const count = d3.format(",");
export const fixed = d3.format(".2f");
export const points = (value) => d3.format(".1f")(1e4 * value);
export const time = (text) => d3.timeFormat("%Y-%m-%d %H:%M")(new Date(text));

export function notice(message, kind = "empty") {
  // A refusal is for the viewer. Anything else is a fault in these scripts.
  if (message instanceof Error && !message.status) console.error(message);
  return html`<p class=${kind} role="status">${message.message ?? message}</p>`;
}

export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return html`<dl>${known.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}

/** Each column is [heading, field] for text, [heading, field, format] for numbers, or [heading, function of a row]. */
export function table(rows, columns) {
  function cell(row, [, field, format]) {
    const value = typeof field === "function" ? field(row) : row[field];
    return html`<td class=${format && "number"}>${value != null && format ? format(value) : value}</td>`;
  }
  const head = ([heading, , format]) => html`<th class=${format && "number"}>${heading}</th>`;
  return html`<div class="scroll"><table>
    <thead><tr>${columns.map(head)}</tr></thead>
    <tbody>${rows.map((row) => html`<tr>${columns.map((column) => cell(row, column))}</tr>`)}</tbody>
  </table></div>`;
}

/** Options are values, or [value, text] pairs. */
export function select(label, name, chosen, options) {
  const pairs = options.map((each) => (Array.isArray(each) ? each : [each, each]));
  const option = ([value, text]) =>
    html`<option value=${value} selected=${`${value}` === `${chosen}`}>${text}</option>`;
  return html`<label>${label} <select name=${name} ${{ onchange: (event) => choose(name, event.target.value) }}>
    ${pairs.map(option)}
  </select></label>`;
}

export const controls = (...items) => html`<div class="controls">${items}</div>`;

export function versionOf(meta) {
  const panel = `panel ${meta.panel}, version ${meta.panel_version}`;
  return meta.model ? `Model ${meta.model}, version ${meta.version}, on ${panel}.` : `From ${panel}.`;
}

export function download(name, rows) {
  const safe = (value) => (typeof value === "string" ? value.replace(FORMULA, "'$1") : value);
  function save() {
    const columns = Object.keys(rows()[0] ?? {});
    const cells = [columns, ...rows().map((row) => columns.map((column) => row[column]))];
    const text = d3.csvFormatRows(cells.map((line) => line.map(safe)));
    const url = URL.createObjectURL(new Blob([`${text}\n`], { type: "text/csv" }));
    html`<a href=${url} download=${`${name}.csv`}></a>`.click();
    setTimeout(() => URL.revokeObjectURL(url), 60_000);
  }
  return html`<button class="csv" ${{ onclick: save }} title="Its rows, as decimals">CSV</button>`;
}

/** A chart or a table, with its units and version, and its rows to download. `draw` is called if there are any. */
export function figure(id, title, units, { rows, meta }, draw) {
  const name = meta?.version ? `${meta.model ?? meta.panel}-v${meta.version}-${id}` : id;
  return html`<section data-figure=${id}>
    <h2>${title} ${rows.length ? download(name, () => rows) : null}</h2>
    <p class="note">${units} ${meta?.version ? versionOf(meta) : null}</p>
    ${meta?.warnings?.map((warning) => notice(warning, "warning"))}
    ${rows.length ? draw(rows) : notice("There is nothing to show.")}
  </section>`;
}
