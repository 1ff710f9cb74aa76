"""The part of the client that submits and follows jobs."""

import uuid
from typing import Any, Self

from crosscut.client.address import find_address
from crosscut.client.errors import JobError
from crosscut.client.progress import job_bar, watched
from crosscut.client.tables import Frame, Frames, records
from crosscut.client.transport import Route, Transport
from crosscut.client.warning import pass_on

Document = dict[str, Any]
ACTIVE = ("queued", "running")
# The service answers as soon as a job ends, so these only set how often a bar moves.
WATCHED_SECONDS, UNWATCHED_SECONDS = 0.5, 20


class JobsClient:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        frames: Frames = "pandas",
        progress: bool | None = None,
        patience: float = 60,
    ) -> None:
        """`url` and `key` default to CROSSCUT_URL and CROSSCUT_API_KEY, and then to those of `crosscut serve`.

        A request that can safely be repeated is retried for `patience` seconds.
        """
        if frames not in ("pandas", "polars"):
            raise ValueError(f"`frames` is {frames!r}. Choose 'pandas' or 'polars'.")
        self.transport, self.frames = Transport(find_address(url, key), patience), frames
        self.progress = watched() if progress is None else progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.transport.http.close()

    def jobs(self, *, state: str | None = None, subject: str | None = None) -> Frame:
        """Newest first."""
        return records(list(self.transport.rows(["jobs"], state=state, subject=subject)), self.frames)

    def job(self, job: Document | str, wait: float = 0) -> Document:
        return self.transport.json("GET", _path(job), params={"wait": wait})

    def wait(self, job: Document | str) -> Document:
        """The job, once it has succeeded. Otherwise it raises `JobError`."""
        job = self.job(job)
        with job_bar(job, self.progress) as bar:
            while job["state"] in ACTIVE:
                job = self.job(job, WATCHED_SECONDS if self.progress else UNWATCHED_SECONDS)
                bar.set_postfix_str(job["notice"] or job["state"], refresh=False)
                bar.update(job["progress"]["done"] - bar.n)
        if job["state"] != "succeeded":
            raise JobError(job)
        pass_on(job["result"].get("warnings") or job["result"].get("report", {}).get("warnings", ()))
        return job

    def cancel(self, job: Document | str) -> Document:
        return self.transport.json("POST", [*_path(job), "cancel"], safe=True)

    def retry(self, job: Document | str, *, wait: bool = True) -> Document:
        again = self.transport.json("POST", [*_path(job), "retry"])
        return self.wait(again) if wait else again

    def submit(self, path: Route, idempotency_key: str | None, **parts: Any) -> Document:
        """With a key, sending it again cannot make a second job."""
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
        return self.transport.json("POST", path, safe=True, headers=headers, **parts)


def _path(job: Document | str) -> Route:
    return ["jobs", job if isinstance(job, str) else job["id"]]
