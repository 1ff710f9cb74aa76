import { analysis } from "../analysis.js";
import { BLUE, inOrder, inPoints, plot, zero } from "../charts.js";
import { monthChoice } from "../choices.js";
import { controls, figure, html, notice, points, select } from "../parts.js";
import { result } from "../service.js";

const SMOOTHED = "One sensitivity against the other, smoothed";

export async function sensitivities(model, query) {
  // A pair that passed the screen is where an interaction can be seen.
  const { screen } = model.windows.at(-1).fit;
  const pairs = screen?.pairs ?? [];
  const characteristic =
    query.get("characteristic") ?? pairs[0]?.[0] ?? screen?.characteristics[0] ?? model.characteristics[0];
  const others = model.characteristics.filter((name) => name !== characteristic);
  const partners = pairs.filter((pair) => pair.includes(characteristic)).flat();
  const other = [query.get("against"), ...partners, ...others].find((name) => others.includes(name));
  const [month, monthControl] = await monthChoice(model, query);
  const { rows, meta } = await result(model, "sensitivities/inputs", {
    characteristic: [characteristic, other],
    month,
  });

  const own = rows.filter((row) => row.characteristic === characteristic);
  const inputs = new Map(rows.filter((row) => row.characteristic === other).map((row) => [row.asset, row.input]));
  const paired = own.map((row) => ({ ...row, other, other_input: inputs.get(row.asset) }));
  const grouped = own.some((row) => row.group);
  const color = {
    type: "categorical",
    legend: grouped,
    scheme: "observable10",
    domain: inOrder(own.map((row) => row.group ?? "none")),
  };
  const units = `In ${month}, out of sample. Basis points of ${meta.units.replace("decimal ", "")}.`;
  const y = { label: `Sensitivity to ${characteristic}` };

  const scatter = (x, name) => (shown) =>
    plot({
      height: 360,
      marginBottom: 44,
      inset: 8,
      color,
      y,
      x: { label: `${name}, transformed` },
      marks: [
        zero(),
        Plot.dot(shown, {
          x,
          y: inPoints("sensitivity"),
          r: 2,
          fillOpacity: 0.65,
          fill: grouped ? (row) => row.group ?? "none" : BLUE,
          channels: { asset: "asset" },
          tip: true,
        }),
      ],
    });

  function curves(found) {
    const curve = { x: inPoints("x_sensitivity"), y: inPoints("y_sensitivity"), stroke: grouped ? "group" : BLUE };
    const wanted = { ...found, rows: found.rows.filter((row) => row.y === characteristic) };
    const note = `${units} There is no curve where the sensitivity to ${other} is the same for every asset.`;
    return figure("lowess", SMOOTHED, note, wanted, (shown) =>
      plot({
        height: 320,
        marginBottom: 44,
        color,
        y,
        x: { label: `Sensitivity to ${other}` },
        marks: [zero(), Plot.line(shown, curve)],
      }),
    );
  }

  const [least, most] = d3.extent(own, (row) => row.sensitivity);
  const level = () =>
    notice(
      least == null
        ? "Its effect cannot be told apart in this window."
        : `Every asset has the same one, ${points(least)}: this window's model is linear in ${characteristic}.`,
    );
  const varies = least !== most;
  const smoothing = { kind: "lowess", characteristics: [characteristic, other], month, by: grouped ? "size" : null };
  const smoothed = () => analysis(model, SMOOTHED, smoothing, curves);
  const interaction = () =>
    figure(
      "interaction",
      `Interaction with ${other}`,
      `${units} A slope is an interaction.`,
      { rows: paired, meta },
      scatter("other_input", other),
    );
  const first = figure(
    "scatter",
    `Each asset's sensitivity to ${characteristic}`,
    units,
    { rows: own, meta },
    varies ? scatter("input", characteristic) : level,
  );
  return html`${controls(
    select("Sensitivity to", "characteristic", characteristic, model.characteristics),
    other && select("Against", "against", other, others),
    monthControl,
  )}
    ${first}
    ${other && varies ? [interaction(), model.spec.kind === "premia" ? await smoothed() : null] : null}`;
}
