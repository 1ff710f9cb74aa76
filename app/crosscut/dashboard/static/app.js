// Signing in, and choosing the view.

import { html, notice } from "./parts.js";
import { here, redraw } from "./place.js";
import { key } from "./service.js";
import { compare } from "./views/compare.js";
import { jobs } from "./views/jobs.js";
import { models } from "./views/models.js";
import { panels } from "./views/panels.js";

const VIEWS = new Map(Object.entries({ compare, jobs, models, panels }));
const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
let newest = 0;

function signIn(reason) {
  function submit(event) {
    event.preventDefault();
    key.set(event.target.key.value.trim(), event.target.lasting.checked);
    redraw();
  }
  return html`<form class="sign-in" ${{ onsubmit: submit }}>
    <h1>Sign in</h1>
    ${reason && notice(reason, "error")}
    <label>API key <input name="key" type="password" pattern="[ -~]+" autocomplete="off" required autofocus /></label>
    <label class="inline"><input name="lasting" type="checkbox" /> Remember it in this browser</label>
    <button class="primary">Sign in</button>
    <p class="note">The command that started the service printed the key, or the name of its file.</p>
  </form>`;
}

async function view() {
  if (!key.get()) return signIn();
  try {
    const {
      path: [section = "models", ...rest],
      query,
    } = here();
    for (const tab of document.querySelectorAll("header a")) tab.ariaCurrent = tab.hash === `#/${section}` || null;
    return VIEWS.has(section) ? await VIEWS.get(section)(rest, query) : notice("There is no such view.", "error");
  } catch (error) {
    if (error.status !== 401) return notice(error, "error");
    key.forget();
    return signIn("That key is not valid, or has been ended.");
  }
}

async function draw() {
  const turn = ++newest;
  main.ariaBusy = true;
  const content = await view();
  // A slow view must not replace one that was asked for later.
  if (turn !== newest) return;
  main.replaceChildren(content);
  main.ariaBusy = false;
  signOut.hidden = !key.get();
  document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · Crosscut`;
}

signOut.onclick = () => {
  key.forget();
  redraw();
};
addEventListener("hashchange", draw);
draw();
