import { controls, download, html, notice, select, table, time } from "../parts.js";
import { link } from "../place.js";
import { active, call } from "../service.js";

const STATES = [["", "any"], "queued", "running", "succeeded", "failed", "cancelled"];
const POLL_MILLISECONDS = 1000;

export async function jobs(_, query) {
  const asked = { state: query.get("state"), after: query.get("after"), limit: 50 };
  const [place, trouble] = [html`<div></div>`, html`<div></div>`];
  let page = null;

  async function refresh() {
    const fresh = await call(["jobs"], asked);
    if (JSON.stringify(fresh) === JSON.stringify(page)) return;
    page = fresh;
    const older =
      page.next &&
      html`<p><a href=${link(["jobs"], { state: asked.state, after: page.data.at(-1).id })}>Older jobs</a></p>`;
    place.replaceChildren(
      page.data.length ? html`${table(page.data, columns(act))}${older}` : notice("There are no jobs."),
    );
  }

  const complain = (error) => trouble.replaceChildren(notice(error, "error"));
  const act = (job, action) =>
    call(["jobs", job.id, action], {}, "POST").then(() => (trouble.replaceChildren(), refresh()), complain);

  async function poll() {
    if (!place.isConnected) return;
    await refresh().catch((error) => {
      page = null;
      place.replaceChildren(notice(error, "error"));
    });
    setTimeout(poll, POLL_MILLISECONDS);
  }

  await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
  const rows = () =>
    (page?.data ?? []).map(({ progress, result, error, ...job }) => ({ ...job, ...progress, error: error?.detail }));
  return html`<div class="title"><h1>Jobs</h1>${controls(select("State", "state", asked.state, STATES))}</div>
    <section data-figure="jobs">
      <h2>Newest first ${download("jobs", rows)}</h2>
      <p class="note">Progress is in units of work, such as a window. Times are this computer's.</p>
      ${trouble}${place}
    </section>`;
}

function columns(act) {
  function subject(job) {
    const [folder, name] = job.subject.split("/").slice(2);
    const version = job.result?.version;
    if (!version || folder === "factors") return name;
    return html`<a href=${link([folder, name], { version })}>${name}</a> <span class="note">version ${version}</span>`;
  }
  function action(job) {
    const retriable = job.kind !== "upload" && job.state !== "succeeded";
    const [name, text] = active(job) ? ["cancel", "Cancel"] : retriable ? ["retry", "Retry"] : [];
    return name && html`<button ${{ onclick: () => act(job, name) }}>${text}</button>`;
  }
  return [
    ["Submitted", (job) => html`<time>${time(job.created_at)}</time>`],
    ["By", "submitted_by"],
    ["Kind", "kind"],
    ["Of", subject],
    ["State", (job) => html`<span class=${`state ${job.state}`}>${job.state}</span>`],
    [
      "Progress",
      ({ progress: { done, total } }) =>
        html`<span class="progress"><progress value=${done} max=${total}></progress> ${done}/${total}</span>`,
    ],
    ["Note", (job) => job.notice ?? job.error?.detail ?? job.result?.warnings?.join(" ")],
    ["", action],
  ];
}
