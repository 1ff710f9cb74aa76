import { BLUE, heatmap, legend, monthOf, ORANGE, plot, zero } from "../charts.js";
import { versionChoice } from "../choices.js";
import { controls, count, facts, figure, html, notice, table, time } from "../parts.js";
import { link } from "../place.js";
import { call, read } from "../service.js";

export function panels([name], query) {
  return name ? panel(name, query.get("version")) : list();
}

async function list() {
  const listed = await read(["panels"]);
  if (!listed.rows.length)
    return html`<h1>Panels</h1>${notice("There are no panels. Add one: crosscut upload NAME FILE")}`;
  const columns = [
    ["Name", (row) => html`<a href=${link(["panels", row.name])}>${row.name}</a>`],
    ["Version", (row) => row.version ?? "unfinished"],
    ["Created", (row) => time(row.created_at)],
  ];
  return html`<h1>Panels</h1>${figure("panels", "All panels", "", listed, (rows) => table(rows, columns))}`;
}

async function panel(name, version) {
  const found = await call(["panels", name], { version });
  const coverage = await read(["panels", name, "coverage"], { version: found.version });
  const share = (row) => (100 * row.present) / row.assets;
  const color = { scheme: "orrd", reverse: true, domain: [0, 100], label: "Assets with a value, %" };
  return html`<div class="title"><h1>${name}</h1>${controls(await versionChoice("panels", found))}</div>
    ${facts({
      Months: `${found.first_month} to ${found.last_month}`,
      Rows: count(found.rows),
      Assets: count(found.assets),
      Characteristics: found.characteristics.length,
      Labels: found.labels.join(", "),
      "Open months": few(found.open_months),
      "Betas of": found.betas && `${found.betas.panel}, on ${found.betas.factors.columns.join(", ")}`,
    })}
    ${found.report && report(found.report, coverage.meta)}
    ${
      found.characteristics.length
        ? figure(
            "coverage",
            "Coverage",
            "The share of assets that have each characteristic, in percent. Dark cells are gaps.",
            coverage,
            (rows) => heatmap(rows, found.characteristics, share, color),
          )
        : notice(
            "This panel has no characteristics. Estimate betas from it: crosscut betas NAME PANEL --factors FACTORS",
          )
    }`;
}

function few(months) {
  return months.length > 4 ? `${months.length}, from ${months[0]} to ${months.at(-1)}` : months.join(", ");
}

function report(found, meta) {
  const files = [found, found.returns_file].filter(Boolean);
  const roles = files.flatMap((file) => Object.entries(file.columns).map(([column, role]) => ({ column, role })));
  const byRole = (rows) =>
    d3.rollups(
      rows,
      (own) => own.map((row) => row.column).join(", "),
      (row) => row.role,
    );
  const perMonth = (rows) =>
    html`${legend(["rows", "rows with a return"], [BLUE, ORANGE])}${plot({
      height: 200,
      y: { label: "Assets" },
      marks: [
        zero(),
        Plot.lineY(rows, { x: monthOf, y: "returns", stroke: ORANGE }),
        Plot.lineY(rows, { x: monthOf, y: "rows", stroke: BLUE, marker: rows.length < 24, tip: true }),
      ],
    })}`;
  const described = (rows) => html`${found.warnings.map((warning) => notice(warning, "warning"))}
    ${facts({
      Source: found.layout,
      Timing: found.timing,
      Unit: found.unit,
      Where: found.where,
      "Risk-free rate": found.risk_free && Object.keys(found.risk_free).join(),
      "Rows read": count(found.rows_read),
      Duplicates: count(found.duplicate_rows),
      Excluded: count(found.excluded_rows),
      Delistings: count(found.delisting_rows),
      "Missing returns": count(found.missing_returns),
      "Missing caps": count(found.missing_market_caps),
      Closed: few(found.closed_months),
      Restated: few(found.restated_months),
    })}
    ${table(byRole(rows), [
      ["Role", 0],
      ["Columns", 1],
    ])}`;
  return [
    figure("report", "Ingest report", "Of the file that made this version.", { rows: roles, meta }, described),
    figure("months", "Assets by month", "Counts, in that file.", { rows: found.coverage_by_month, meta }, perMonth),
  ];
}
