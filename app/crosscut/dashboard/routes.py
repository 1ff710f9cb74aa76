from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles

# The browser then refuses any other host, and any script that a user's text might smuggle in. Charts style themselves.
POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"


class Pages(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Content-Security-Policy"] = POLICY
        return response


def add_dashboard(app: FastAPI) -> None:
    app.mount("/dashboard", Pages(packages=[("crosscut.dashboard", "static")], html=True), "dashboard")
    app.add_route("/", lambda _: RedirectResponse("dashboard/"), name="home", include_in_schema=False)
    app.add_route("/docs", lambda _: RedirectResponse("dashboard/api.html"), name="docs", include_in_schema=False)
