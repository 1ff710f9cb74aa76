// Each view, with its choices, is a URL such as #/models/NAME/premia?band=newey_west.

import { search } from "./service.js";

export function here() {
  const url = new URL(location.hash.slice(1).replace(/^\/*/, "/"), location.origin);
  return { path: url.pathname.split("/").filter(Boolean).map(decodeURIComponent), query: url.searchParams };
}

export function link(path, query = {}) {
  return `#/${path.map(encodeURIComponent).join("/")}?${search(query)}`.replace(/\?$/, "");
}

/** Change one choice, and keep the others. */
export function choose(name, value) {
  const { path, query } = here();
  location.hash = link(path, {
    ...Object.fromEntries([...query.keys()].map((key) => [key, query.getAll(key)])),
    [name]: value,
  });
}

export const redraw = () => dispatchEvent(new Event("hashchange"));
