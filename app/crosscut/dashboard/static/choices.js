// Choices that several views offer.

import { select } from "./parts.js";
import { call, read, result } from "./service.js";

export async function versionChoice(folder, { name, version }) {
  const { rows } = await read([folder, name, "versions"]);
  const text = (row) => `${row.version}${row.pinned ? " (pinned)" : row.served ? " (served)" : ""}`;
  const finished = rows.filter((row) => row.published_at).reverse();
  return select(
    "Version",
    "version",
    version,
    finished.map((row) => [row.version, text(row)]),
  );
}

/** A choice among the months that a model serves, newest first, and the one that is chosen. */
export async function monthChoice(model, query) {
  const { last_month: last } = await call(["panels", model.panel], { version: model.panel_version });
  const every = d3.utcMonths(new Date(model.windows[0].known_at), new Date(`${last}-02`)).map(d3.utcFormat("%Y-%m"));
  const month = query.get("month") ?? last;
  return [month, select("Month", "month", month, every.reverse())];
}

export async function mostImportant(model) {
  const { rows } = await result(model, "importance/summary");
  return d3.least(rows, (row) => row.rank ?? Infinity).characteristic;
}
