from typing import Any


class CrosscutError(Exception):
    """Its message gives the cause and the remedy."""


class UnreachableError(CrosscutError):
    """The service did not answer, even after retries."""


class RequestError(CrosscutError):
    """The service answered with a problem document. The message is its `detail`."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.problem, self.status, self.detail = problem, problem["status"], problem["detail"]


class JobError(RequestError):
    """A job failed, or was cancelled."""

    def __init__(self, job: dict[str, Any]) -> None:
        super().__init__(job["error"] or {"status": 409, "detail": f"Job {job['id']} was cancelled."})
        self.job = job
