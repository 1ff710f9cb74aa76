// The public JSON routes, called with the viewer's key.

const KEY = "crosscut-key";
const BASE = new URL("../v1/", location.href);

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const key = {
  get: () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  set: (value, lasting) => (lasting ? localStorage : sessionStorage).setItem(KEY, value),
  forget: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(KEY)),
};

/** A list repeats its name, and an empty value is left out. */
export function search(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
}

/** `path` is a list of parts. A query is an object, or the text of one. */
export async function call(path, query = {}, method = "GET", body = undefined) {
  const url = new URL(path.map(encodeURIComponent).join("/"), BASE);
  url.search = typeof query === "string" ? query : search(query);
  const headers = { Authorization: `Bearer ${key.get()}`, "Content-Type": "application/json" };
  const lost = () => {
    throw new Problem(503, "No whole answer came from the service. Check that it is running, and reload.");
  };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(lost);
  const reply = await response.json().catch(lost);
  if (!response.ok) throw new Problem(response.status, reply.detail);
  return reply;
}

/** Every page of a table or a list, and its meta. */
export async function read(path, query = {}) {
  let page = await call(path, query);
  let rows = page.data;
  while (page.next) {
    page = await call(path, new URL(page.next).search);
    rows = rows.concat(page.data);
  }
  return { rows, meta: page.meta };
}

/** One of a model's results. Naming the version keeps a view whole while a refit is published. */
export function result(model, route, query = {}) {
  return read(["models", model.name, ...route.split("/")], { ...query, version: model.version });
}

export const active = (job) => ["queued", "running"].includes(job.state);
