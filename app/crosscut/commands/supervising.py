"""The client of a service that this process has started."""

from collections.abc import Callable

from crosscut.client import Client, RequestError
from crosscut.client.api import Folder
from crosscut.client.jobs import ACTIVE, Document
from crosscut.commands.processes import Processes


class SupervisingClient(Client):
    def __init__(self, url: str, key: str, processes: Processes, start_workers: Callable[[], None]) -> None:
        super().__init__(url, key, frames="polars")
        self._processes, self._start_workers = processes, start_workers

    def job(self, job: Document | str, wait: float = 0) -> Document:
        """Nothing else would start a dead worker again while this process waits."""
        self._processes.check()
        return super().job(job, min(wait, 1))

    def ensure(self, folder: Folder, name: str, make: Callable[[], object]) -> None:
        """Make it, or finish what an earlier run left unfinished, or find it made."""
        try:
            self.describe(folder, name, version=1)
        except RequestError as error:
            if error.status not in (404, 409):
                raise
            self._start_workers()
            if error.status == 404:
                make()
            else:
                job = next(self.transport.rows(["jobs"], subject=f"/v1/{folder}/{name}"))
                self.wait(job if job["state"] in (*ACTIVE, "succeeded") else self.retry(job, wait=False))
