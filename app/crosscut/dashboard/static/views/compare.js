import { inPoints, largestFirst, legend, monthOf, multiples } from "../charts.js";
import { controls, figure, html, notice, select, table } from "../parts.js";
import { link } from "../place.js";
import { call, result } from "../service.js";
import { growth, growthFigures, performanceFigure } from "./returns.js";
import { UNITS } from "./premia.js";

const COLORS = d3.schemeObservable10;

export async function compare(_, query) {
  const names = [...new Set(query.getAll("model"))];
  if (!names.length || names.length > COLORS.length) {
    return html`<h1>Side by side</h1>${notice(`Tick from 1 to ${COLORS.length} models in the list of models.`)}`;
  }
  const models = await Promise.all(names.map((name) => call(["models", name])));
  const kinds = d3.groups(models, (model) => model.spec.kind);
  const sections = kinds.map(async ([kind, own]) => [
    await (kind === "premia" ? premia(own) : policies(own, query)),
    specs(kind, own),
  ]);
  const ahead = models
    .filter((model) => model.look_ahead)
    .map((model) => notice(`${model.name} looks ahead.`, "warning"));
  return html`<h1>Side by side</h1>${ahead}${(await Promise.all(sections)).flat(2)}`;
}

const versions = (models) => `Versions: ${models.map((model) => `${model.name} ${model.version}`).join(", ")}.`;

function specs(kind, models) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const rows = models.map(({ name, version, panel, panel_version, spec }) => ({
    model: name,
    version,
    panel,
    panel_version,
    ...Object.fromEntries(Object.entries(spec).map(([field, value]) => [field, text(value)])),
  }));
  const differing = Object.keys(rows[0])
    .slice(4)
    .filter((field) => rows.some((row) => row[field] !== rows[0][field]));
  const columns = [
    ["model", (row) => html`<a href=${link(["models", row.model])}>${row.model}</a>`],
    ...["version", "panel", "panel_version", ...differing].map((field) => [field.replaceAll("_", " "), field]),
  ];
  return figure(`${kind}-specs`, "Where their specs differ", "", { rows }, () => table(rows, columns));
}

async function premia(models) {
  const each = await Promise.all(models.map((model) => result(model, "premia")));
  const rows = each.flatMap(({ rows, meta }) =>
    rows.map((row) => ({ model: meta.model, version: meta.version, ...row })),
  );
  const [names, premium] = [models.map((model) => model.name), inPoints("premium")];
  const marks = (own) =>
    names.map((name, at) =>
      Plot.lineY(
        own.filter((row) => row.model === name),
        { x: monthOf, y: premium, stroke: COLORS[at] },
      ),
    );
  return figure("premia", "Risk premia", `${UNITS} ${versions(models)}`, { rows }, () => [
    legend(names, COLORS),
    multiples(
      rows,
      "characteristic",
      largestFirst(rows, "characteristic", premium),
      d3.extent([0, ...d3.extent(rows, premium)]),
      marks,
    ),
  ]);
}

async function policies([first, ...others], query) {
  const basis = query.get("basis") === "net" ? "net" : "gross";
  const performance = await result(first, "performance", { compare: others.map((model) => model.name) });
  // The curves take the versions and the costs that the table has.
  const models = [first, ...others.map(({ name }) => ({ name, version: performance.meta.compared[name] }))];
  const cost = typeof performance.meta.cost === "number" ? performance.meta.cost : null;
  const each = await Promise.all(models.map((model) => result(model, "returns", { cost })));
  const shared = d3.intersection(...each.map(({ rows }) => rows.filter((row) => row.realised).map((row) => row.month)));
  const common = each.map(({ rows }) => rows.filter((row) => shared.has(row.month)));
  const rows = [
    ...models.flatMap(({ name }, at) => growth(name, common[at], basis)),
    ...growth("(benchmark)", common[0], "benchmark"),
  ];
  return [
    controls(select("Returns", "basis", basis, ["gross", "net"])),
    ...growthFigures(
      { rows },
      undefined,
      `${basis === "net" ? "Net" : "Gross"}, on the months that all have. ${versions(models)}`,
    ),
    performanceFigure(performance),
  ];
}
