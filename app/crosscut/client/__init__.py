"""The Python client. It imports neither PyTorch nor the server."""

from crosscut.client.api import Client
from crosscut.client.errors import CrosscutError, JobError, RequestError, UnreachableError

__all__ = ["Client", "CrosscutError", "JobError", "RequestError", "UnreachableError"]
