import { BLUE, date, GREY, monthOf, ORANGE, plot, zero } from "../charts.js";
import { controls, count, figure, fixed, html, percent, select, table } from "../parts.js";
import { result } from "../service.js";

const SERIES = { gross: BLUE, net: ORANGE, equal_weighted: GREY, value_weighted: "#2e8b6b" };
const COSTS = [["", "the model's own"], ...[0, 5, 10, 25, 50].map((points) => [points / 1e4, `${points} bp`])];

/** What 1 grows to, and how far it stands below its peak, at each month's end. A total loss is final. */
export function growth(series, rows, field) {
  const realised = rows.filter((row) => row.realised && row[field] != null);
  let [wealth, peak] = [1, 1];
  const start = realised.slice(0, 1).map(({ month }) => ({ series, month, wealth, drawdown: 0 }));
  const steps = realised.map((row) => {
    wealth *= Math.max(1 + row[field], 0);
    peak = Math.max(peak, wealth);
    return { series, month: row.holding_month, wealth, drawdown: wealth / peak - 1 };
  });
  return [...start, ...steps];
}

export function growthFigures(found, colors, basis) {
  const domain = [...new Set(found.rows.map((row) => row.series))];
  const color = { type: "categorical", legend: true, domain, range: colors && domain.map((name) => colors[name]) };
  const lines = (rows, y) => Plot.line(rows, { x: { value: monthOf, label: "month" }, y, stroke: "series", tip: true });
  const ruined = found.rows.some((row) => !row.wealth);
  const wealth = { label: "Value of 1", type: ruined ? "linear" : "log", tickFormat: d3.format(",.3~r") };
  return [
    figure(
      "growth",
      "Cumulative returns",
      `The value of 1, out of sample${ruined ? "" : ", on a log scale"}. ${basis}`,
      found,
      (rows) => plot({ height: 340, color, y: wealth, marks: [lines(rows, "wealth")] }),
    ),
    figure("drawdown", "Drawdown", `The fall from the highest value so far, in percent. ${basis}`, found, (rows) =>
      plot({ height: 220, color, y: { label: "%", percent: true }, marks: [lines(rows, "drawdown")] }),
    ),
  ];
}

export function performanceFigure(found) {
  const columns = [
    ["Portfolio", (row) => row.model ?? `${row.portfolio}-weighted`],
    ["Basis", "basis"],
    ["Months", "months", count],
    ["Mean", "mean", percent],
    ["Volatility", "volatility", percent],
    ["Sharpe", "sharpe", fixed],
    ["Certainty equivalent", "certainty_equivalent", percent],
    ["Worst drawdown", "max_drawdown", percent],
    ["Turnover", "turnover", fixed],
    ["Shorts", "shorts", fixed],
  ];
  const known = { ...found, rows: found.rows.filter((row) => row.months) };
  const units = "Returns are a month's, the Sharpe ratio a year's. Turnover and shorts are multiples of wealth.";
  return figure("performance", "Performance", units, known, (rows) => table(rows, columns));
}

export async function returns(model, query) {
  const cost = query.get("cost");
  const [earned, performance] = await Promise.all(
    ["returns", "performance"].map((route) => result(model, route, { cost })),
  );
  const rate = earned.meta.cost;
  const paid = rate === "half_spread" ? "the panel's half-spreads" : `${d3.format("~f")(1e4 * rate)} bp`;
  const basis = rate == null ? "Choose a cost to see net returns." : `Net is after ${paid}. The benchmarks are gross.`;
  const rows = Object.keys(SERIES).flatMap((name) => growth(name.replace("_", "-"), earned.rows, name));
  const colors = Object.fromEntries(Object.entries(SERIES).map(([name, color]) => [name.replace("_", "-"), color]));
  const traded = "Absolute trades, as a multiple of wealth. The first month trades from cash.";
  const month = { x1: monthOf, x2: (row) => date(row.holding_month), y: "turnover" };
  const turnover = (all) =>
    plot({
      height: 180,
      y: { label: null },
      marks: [Plot.rectY(all, { ...month, fill: BLUE, insetRight: 0.5, tip: true }), zero()],
    });
  return html`${controls(select("Trading cost", "cost", cost, COSTS))}
    ${growthFigures({ ...earned, rows }, colors, basis)}
    ${figure("turnover", "Turnover", traded, earned, turnover)}
    ${performanceFigure(performance)}`;
}
