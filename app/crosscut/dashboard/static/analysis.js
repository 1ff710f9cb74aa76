// A stored analysis, or a button that runs it.

import { html, notice } from "./parts.js";
import { redraw } from "./place.js";
import { active, call, result } from "./service.js";

/** `draw` gets the first table, and a sentence that gives the months it covers. */
export async function analysis(model, title, request, draw) {
  const same = (stored) => Object.keys(request).every((name) => `${stored[name]}` === `${request[name]}`);
  const matches = (await result(model, "analyses")).rows.filter((each) => same(each.request));
  const stored = matches.findLast((each) => each.state === "succeeded") ?? matches.at(-1);
  if (stored?.state === "succeeded") {
    const { from, to } = stored.request;
    return draw(await result(model, `analyses/${stored.id}`), from ? `Out of sample, ${from} to ${to}.` : "");
  }
  const button = html`<button class="primary" ${{ onclick: run }}>Run this analysis</button>`;
  const place = html`<section data-analysis=${request.kind}><h2>${title}</h2>
    <p class="note">This is worked out once, as a job, and then stored.</p>${button}
  </section>`;

  async function run() {
    button.disabled = true;
    try {
      const path = ["models", model.name, "analyses"];
      let job = stored && active(stored) ? stored : await call(path, { version: model.version }, "POST", request);
      while (active(job)) {
        button.textContent = job.notice ?? `The job is ${job.state}…`;
        job = await call(["jobs", job.id], { wait: 2 });
      }
      if (job.state !== "succeeded")
        return button.replaceWith(notice(job.error?.detail ?? "It was cancelled.", "error"));
      if (place.isConnected) redraw();
    } catch (error) {
      button.replaceWith(notice(error, "error"));
    }
  }

  if (stored && active(stored)) run();
  return place;
}
