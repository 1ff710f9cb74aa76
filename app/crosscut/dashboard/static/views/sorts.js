import { analysis } from "../analysis.js";
import { plot } from "../charts.js";
import { mostImportant } from "../choices.js";
import { controls, count, figure, fixed, html, percent, select, table } from "../parts.js";

export async function sorts(model, query) {
  const characteristic = query.get("characteristic") ?? (await mostImportant(model));
  const weighting = query.get("weighting") ?? "equal";
  const request = { kind: "sorts", characteristic, bins: 5, exclude_microcaps: false };
  const name = (row) => (row.sort === "single" ? `bin ${row.characteristic_bin}` : row.sort.replaceAll("_", " "));
  const columns = [
    ["Portfolio", name],
    ["Return", "annual_return", percent],
    ["Volatility", "annual_volatility", percent],
    ["Sharpe", "sharpe", fixed],
    ["Months", "months", count],
  ];

  function grid(rows) {
    const cell = { x: "sensitivity_bin", y: "characteristic_bin" };
    const bins = { type: "band", domain: d3.range(1, request.bins + 1), grid: false };
    const reach = d3.max(rows, (row) => Math.abs(row.annual_return));
    const ink = (row) => (Math.abs(row.annual_return) > 0.6 * reach ? "white" : "black");
    return plot({
      width: 620,
      height: 360,
      marginTop: 4,
      marginBottom: 46,
      x: { ...bins, label: "Sensitivity, from low to high" },
      y: { ...bins, label: `${characteristic}, from low to high`, reverse: true },
      color: { scheme: "rdbu", domain: [-reach, reach] },
      marks: [
        Plot.cell(rows, { ...cell, fill: "annual_return" }),
        Plot.text(rows, {
          ...cell,
          text: (row) => `${percent(row.annual_return)}\n${row.months} months`,
          lineHeight: 1.3,
          fill: ink,
        }),
      ],
    });
  }

  function figures({ rows, meta }, period) {
    const own = rows.filter((row) => row.weighting === weighting && row.annual_return != null);
    const [double, others] = [true, false].map((wanted) => own.filter((row) => (row.sort === "double") === wanted));
    const units = `Gross returns a year, ${weighting}-weighted. ${period}`;
    const level = "In a month when every asset has the same sensitivity, only the middle column is held.";
    return [
      figure("double-sorts", "Double sorts", `${units} ${level}`, { rows: double, meta }, grid),
      figure("single-sorts", "Single sorts and spreads", units, { rows: others, meta }, (rows) => table(rows, columns)),
    ];
  }

  return html`${controls(
    select("Characteristic", "characteristic", characteristic, model.characteristics),
    select("Weighting", "weighting", weighting, ["equal", "value"]),
  )}${await analysis(model, "Double sorts", request, figures)}`;
}
