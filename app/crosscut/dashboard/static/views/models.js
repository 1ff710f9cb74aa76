import { versionChoice } from "../choices.js";
import { controls, facts, figure, html, notice, table, time } from "../parts.js";
import { link } from "../place.js";
import { call, read } from "../service.js";
import { dependence, utilityLoss, weights } from "./policies.js";
import { importance, premia } from "./premia.js";
import { returns } from "./returns.js";
import { sensitivities } from "./sensitivities.js";
import { sorts } from "./sorts.js";

// Each kind's views, by the last part of their URL.
const VIEWS = {
  premia: { premia, importance, sensitivities, sorts },
  policy: { returns, weights, importance: utilityLoss, dependence, sensitivities },
};

const LOOKS_AHEAD = "This model looks ahead: its betas use the full sample. Nobody could have traded on it.";

export function models([name, view], query) {
  return name ? model(name, view, query) : list();
}

async function list() {
  const listed = await read(["models"]);
  if (!listed.rows.length) {
    return html`<h1>Models</h1>${notice("There are no models. Fit one: crosscut fit NAME PANEL --kind premia")}`;
  }
  const columns = [
    [
      "",
      (row) =>
        html`<input type="checkbox" name="model" value=${row.name} aria-label=${row.name} disabled=${!row.version} />`,
    ],
    ["Name", (row) => html`<a href=${link(row.version ? ["models", row.name] : ["jobs"])}>${row.name}</a>`],
    ["Kind", "kind"],
    ["Panel", (row) => html`<a href=${link(["panels", row.panel])}>${row.panel}</a>`],
    ["Served version", (row) => (row.pinned ? `${row.pinned} (pinned)` : (row.version ?? "unfinished"))],
    ["Created", (row) => time(row.created_at)],
  ];
  function compare(event) {
    event.preventDefault();
    location.hash = link(["compare"], { model: new FormData(event.target).getAll("model") });
  }
  const form = (rows) =>
    html`<form ${{ onsubmit: compare }}>
      ${table(rows, columns)}<p><button class="primary">Compare the ticked models</button></p>
    </form>`;
  return html`<h1>Models</h1>${figure("models", "All models", "", listed, form)}`;
}

async function model(name, view, query) {
  const found = await call(["models", name], { version: query.get("version") });
  const { spec, windows } = found;
  const panel = link(["panels", found.panel], { version: found.panel_version });
  const views = new Map(Object.entries(VIEWS[spec.kind]));
  const chosen = views.has(view) ? view : [...views.keys()][0];
  const tab = (each) =>
    html`<a href=${link(["models", name, each], { version: query.get("version") })}
      aria-current=${each === chosen && "true"}>${each}</a>`;
  // A choice that is refused leaves the tabs in place, so that there is a way back.
  const content = views
    .get(chosen)(found, query)
    .catch((error) => notice(error, "error"));
  return html`<div class="title"><h1>${name}</h1>${controls(await versionChoice("models", found))}</div>
    ${facts({
      Panel: html`<a href=${panel}>${found.panel}, version ${found.panel_version}</a>`,
      Method: spec.estimator ?? `${spec.network} policy`,
      Utility: spec.utility && Object.values(spec.utility).join(", ").replace("_", " "),
      Transform: spec.transform,
      Characteristics: found.characteristics.length,
      Windows: windows.length,
      "Last fitted at": windows.at(-1).known_at,
    })}
    ${found.look_ahead ? notice(LOOKS_AHEAD, "warning") : null}
    <nav>${[...views.keys()].map(tab)}</nav>
    ${await content}`;
}
