from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field

from crosscut.access.roles import Role
from crosscut.names import NAME_PATTERN
from crosscut.web.replies import examples
from crosscut_engine.specs import Strict

# Pydantic takes a number of seconds past the year 2603 for milliseconds.
Expiry = Annotated[AwareDatetime, Field(gt="2000-01-01T00:00:00Z", lt="2600-01-01T00:00:00Z")]


class KeyRequest(Strict):
    name: str = Field(pattern=NAME_PATTERN, description="Who holds it. Jobs and the audit trail show this.")
    role: Role
    expires_at: Expiry | None = None

    model_config = examples({"name": "dashboards", "role": "reader"})


class ExpiryRequest(Strict):
    expires_at: Expiry | None = Field(description="Null for never.", examples=["2030-01-01T00:00:00Z"])


class KeyReply(BaseModel):
    name: str
    role: Role
    state: Literal["active", "expired", "revoked"]
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewKey(KeyReply):
    key: str = Field(description="It is shown only here.")


class AuditReply(BaseModel):
    id: int
    at: datetime
    actor: str
    action: str = Field(description="The operation's id in the OpenAPI document.")
    subject: str
    details: dict[str, Any]
    request_id: str | None
