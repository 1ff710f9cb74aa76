import { analysis } from "../analysis.js";
import { bars, BLUE, date, GREY, inPoints, monthOf, ORANGE, plot, RED, zero } from "../charts.js";
import { controls, count, facts, figure, fixed, html, percent, select, table } from "../parts.js";
import { result } from "../service.js";
import { monthChoice } from "./sensitivities.js";

const SERIES = { gross: BLUE, net: ORANGE, equal_weighted: GREY, value_weighted: "#2e8b6b" };
const COSTS = [["", "the model's own"], ...[0, 5, 10, 25, 50].map((points) => [points / 1e4, `${points} bp`])];
const SHOWN = 15;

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

export async function weights(model, query) {
  const [month, monthControl] = await monthChoice(model, query);
  const found = await result(model, "weights", { month });
  const value = (row) => 100 * row.weight;

  function draw(rows) {
    const sorted = d3.sort(rows, (row) => -row.weight);
    const ends = sorted.length > 2 * SHOWN ? [...sorted.slice(0, SHOWN), ...sorted.slice(-SHOWN)] : sorted;
    const side = (sign) => rows.filter((row) => Math.sign(row.weight) === sign);
    const total = (held) => `${percent(d3.sum(held, (row) => row.weight))} in ${count(held.length)} assets`;
    const size = { width: 540, height: 320, marginBottom: 44 };
    const binned = Plot.binX({ y: "count" }, { x: value, fill: BLUE, thresholds: 40 });
    const histogram = plot({
      ...size,
      x: { label: "Weight, %" },
      y: { label: "Assets" },
      marks: [Plot.rectY(rows, binned)],
    });
    const totals = {
      "Hold through": rows[0].holding_month,
      Long: total(side(1)),
      Short: total(side(-1)),
      "Not held": count(side(0).length),
    };
    return html`${facts(totals)}
      <div class="multiples">
        <div><h3>The largest and the smallest</h3>${bars(ends, "asset", value, { label: "Weight, %" }, 620)}</div>
        <div><h3>All ${count(rows.length)}</h3>${histogram}</div>
      </div>`;
  }
  const title = `Weights at the end of ${month}`;
  return html`${controls(monthControl)}${figure("weights", title, "Percent of wealth.", found, draw)}`;
}

export function utilityLoss(model) {
  return analysis(model, "Importance", { kind: "importance" }, (found, period) => {
    const units = `Gross utility a month that is lost without each characteristic, in basis points. ${period}`;
    const most = found.rows.length > 2 * SHOWN ? ` The chart has the first ${2 * SHOWN} of ${found.rows.length}.` : "";
    return figure("importance", "Importance", units + most, found, (rows) =>
      bars(d3.sort(rows, (row) => -row.utility_loss).slice(0, 2 * SHOWN), "characteristic", inPoints("utility_loss"), {
        label: "Basis points",
      }),
    );
  });
}

export async function dependence(model, query) {
  const characteristic =
    query.get("characteristic") ?? model.windows.at(-1).fit.screen?.characteristics[0] ?? model.characteristics[0];
  const others = model.characteristics.filter((name) => name !== characteristic);
  const given = others.includes(query.get("given")) ? query.get("given") : null;
  const request = { kind: "partial_dependence", characteristics: [characteristic], given };
  const curve = {
    x: "value",
    y: inPoints("mean_weight"),
    stroke: given ? "given_value" : BLUE,
    marker: true,
    tip: true,
  };

  function draw(found, period) {
    const units = `The mean weight before centring and limits, in basis points of wealth, if every asset had this value. ${period}`;
    return figure("dependence", `Partial dependence on ${characteristic}`, units, found, (rows) =>
      plot({
        ...{
          height: 340,
          marginBottom: 44,
          inset: 8,
          x: { label: `${characteristic}, transformed` },
          y: { label: "Weight" },
        },
        color: given
          ? {
              type: "ordinal",
              legend: true,
              range: [RED, ORANGE, GREY, "#6fa0d8", BLUE],
              tickFormat: (at) => `${given} = ${at}`,
            }
          : undefined,
        marks: [zero(), Plot.line(rows, curve)],
      }),
    );
  }
  return html`${controls(
    select("Characteristic", "characteristic", characteristic, model.characteristics),
    select("Given", "given", given, [["", "nothing"], ...others]),
  )}${await analysis(model, "Partial dependence", request, draw)}`;
}
