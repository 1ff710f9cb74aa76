"""Who did what. Each entry commits with the change that it describes, and is never deleted."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from crosscut.store.tables import AuditEntry


@dataclass(frozen=True)
class Act:
    actor: str
    action: str
    request_id: str | None = None

    def record(self, session: Session, subject: str, **details: object) -> None:
        session.add(
            AuditEntry(
                actor=self.actor, action=self.action, subject=subject, details=details, request_id=self.request_id
            )
        )
