"""Who may call what. A new route that is not a GET needs an analyst, unless it is named here."""

import re
from typing import Literal, get_args

Role = Literal["reader", "analyst", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)  # each may do all that those before it may

# The dashboard's files hold no data. It asks for that with the viewer's key.
OPEN = re.compile(r"/(health/live|health/ready|openapi\.json|docs|dashboard(/.*)?)?")
FOR_ADMINS = re.compile(r"/v1/(keys|audit)")
STORES_NOTHING = re.compile(r"/v1/models/[^/]+/(score|trades)")


def is_open(path: str) -> bool:
    return OPEN.fullmatch(path) is not None


def role_for(method: str, path: str) -> Role:
    if FOR_ADMINS.match(path):
        return "admin"
    return "reader" if stores_nothing(method, path) else "analyst"


def stores_nothing(method: str, path: str) -> bool:
    return method == "GET" or (method == "POST" and STORES_NOTHING.fullmatch(path) is not None)
