import { analysis } from "../analysis.js";
import { bars, BLUE, GREY, inPoints, ORANGE, plot, RED, zero } from "../charts.js";
import { monthChoice } from "../choices.js";
import { controls, count, facts, figure, html, percent, select } from "../parts.js";
import { result } from "../service.js";

const SHOWN = 15;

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
