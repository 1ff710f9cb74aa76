import { analysis } from "../analysis.js";
import { BLUE, heatmap, inOrder, inPoints, largestFirst, legend, monthOf, multiples, ORANGE } from "../charts.js";
import { mostImportant } from "../choices.js";
import { controls, count, figure, fixed, html, notice, points, select, table } from "../parts.js";
import { result } from "../service.js";

export const UNITS = "Basis points a month, per unit of the transformed characteristic.";
// Each band's name, and the column at its centre if that is not `premium`.
const BANDS = new Map([
  ["calibrated", ["calibrated"]],
  ["rolling", ["stability over time"]],
  ["newey_west", ["Newey-West", "debiased"]],
  ["bootstrap", ["bootstrap", "raw"]],
  ["resample", ["resampled assets", "raw"]],
  ["percentile", ["spread across assets"]],
]);
const SCALES = [
  ["shared", "one for all"],
  ["own", "each its own"],
];

export async function premia(model, query) {
  const [by, scale] = [query.get("by"), query.get("scale") ?? "shared"];
  const band = query.get("band") ?? (by || model.spec.estimator === "pooled" ? "calibrated" : "rolling");
  const characteristic = query.get("characteristic") ?? (by && (await mostImportant(model)));
  const choices = controls(
    select(
      "Band",
      "band",
      band,
      [...BANDS].map(([name, [text]]) => [name, text]),
    ),
    select("Group by", "by", by, [["", "nothing"], ...model.groupings]),
    select("Characteristic", "characteristic", characteristic, [
      ...(by ? [] : [["", "all"]]),
      ...model.characteristics,
    ]),
    select("Scale", "scale", scale, SCALES),
  );
  const figures = () => charts(model, { by, characteristic }, band, scale);
  const bootstrap = band === "bootstrap" && !by;
  const content = bootstrap ? analysis(model, "Bootstrap", { kind: "bootstrap" }, figures) : figures();
  return html`${choices}${await content.catch((error) => notice(error, "error"))}`;
}

async function charts(model, query, band, scale) {
  const [found, summary] = await Promise.all([
    result(model, "premia", { ...query, band }),
    result(model, "premia/summary", query),
  ]);
  const [key, [bandName, centre]] = [query.by ? "group" : "characteristic", BANDS.get(band)];
  const [lower, upper, premium] = ["lower", "upper", "premium"].map(inPoints);
  const reach = [lower, upper, premium].flatMap((value) => d3.extent(found.rows, value));
  const domain = scale === "shared" ? d3.extent([0, ...reach]) : undefined;
  const labelled = { x: { value: monthOf, label: "month" }, y: { value: premium, label: "premium" } };
  const marks = (rows) => [
    Plot.areaY(rows, { x: monthOf, y1: lower, y2: upper, fill: BLUE, fillOpacity: 0.15 }),
    centre &&
      Plot.lineY(rows, {
        x: monthOf,
        y: (row) => (row.lower == null ? NaN : 1e4 * row[centre]),
        stroke: ORANGE,
        strokeWidth: 1,
      }),
    Plot.line(rows, { ...labelled, stroke: BLUE, tip: "x", className: "premium" }),
  ];
  const names = query.by ? inOrder(found.rows.map((row) => row.group)) : largestFirst(found.rows, key, premium);
  const keys = ["premium", `band: ${bandName}, at ${found.meta.multiplier} standard deviations`, centre].filter(
    Boolean,
  );
  const title = query.by ? `The premium on ${query.characteristic}, by ${query.by}` : "Risk premia";
  const columns = [
    [key, key],
    ["Mean", "mean", points],
    ["Standard error", "se", points],
    ["Mean / error", "t", fixed],
    ["p", "p", d3.format(".3f")],
    ["p, for testing them all", "p_adjusted", d3.format(".3f")],
    ["Observations", "refits", count],
  ];
  const timing =
    band === "calibrated" || model.spec.estimator === "pooled"
      ? "Each estimates the last five years' premium, from what was known at the end of its month."
      : "Each is a trailing mean, known once its window had ended.";
  return [
    figure("premia", title, `${UNITS} ${timing}`, found, (rows) => [
      legend(keys, [BLUE, "#d5dff1", ORANGE]),
      multiples(rows, key, names, domain, marks),
    ]),
    figure("summary", "Means over all months", UNITS, summary, (rows) =>
      table(
        d3.sort(rows, (row) => names.indexOf(row[key])),
        columns,
      ),
    ),
  ];
}

export async function importance(model) {
  const value = inPoints("importance");
  const returnYear = (month) => d3.utcMonth.offset(month).getUTCFullYear();
  const units = `The absolute median sensitivity, most important first. A year is that of the returns. ${UNITS}`;
  return figure("importance", "Importance over time", units, await result(model, "importance"), (rows) =>
    heatmap(
      rows,
      largestFirst(rows, "characteristic", value),
      value,
      { zero: true, label: "Basis points" },
      returnYear,
    ),
  );
}
