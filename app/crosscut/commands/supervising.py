"""The client of a service that this process has started."""

from collections.abc import Callable

from crosscut.client import Client, RequestError
from crosscut.client.api import Folder
from crosscut.client.jobs import ACTIVE, Document
from crosscut.commands.processes import Processes


class SupervisingClient(Client):
    def __init__(self, url: str, key: str, processes: Processes) -> None:
        super().__init__(url, key, frames="polars")
        self._processes = processes

    def job(self, job: Document | str, wait: float = 0) -> Document:
        """Nothing else would start a dead worker again while this process waits."""
        self._processes.check()
        return super().job(job, min(wait, 1))

    def ensure(self, folder: Folder, name: str, make: Callable[[], object]) -> None:
        """Make it, or finish what an earlier run left unfinished, or find it made."""
        try:
            self.describe(folder, name, version=1)
        except RequestError as error:
            if error.status == 404:
                make()
            elif error.status == 409:
                job = next(self.transport.rows(["jobs"], subject=f"/v1/{folder}/{name}"))
                self.wait(job if job["state"] in (*ACTIVE, "succeeded") else self.retry(job, wait=False))
            else:
                raise
