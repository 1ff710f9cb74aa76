"""One JSON object a line, on standard error, for our own records and every library's."""

import logging
import re

import structlog

from crosscut.settings import Settings

GENERATED_KEY = r"cc_[\w-]{43}"
# Hiding a shorter secret wherever it occurs would garble the log, and so give it away.
SHORTEST_SECRET = 6


def configure_logs(settings: Settings) -> None:
    secrets = sorted((secret for secret in settings.secrets if len(secret) >= SHORTEST_SECRET), key=len, reverse=True)
    hidden = re.compile("|".join([GENERATED_KEY, *map(re.escape, secrets)]))

    def hide_secrets(_: object, __: str, record: structlog.typing.EventDict) -> structlog.typing.EventDict:
        return {name: hidden.sub("***", value) if isinstance(value, str) else value for name, value in record.items()}

    steps: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.TimeStamper("iso"),
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.stdlib.ExtraAdder(),
        structlog.processors.format_exc_info,
        hide_secrets,
    ]
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(foreign_pre_chain=steps, processor=structlog.processors.JSONRenderer())
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("crosscut", "crosscut_worker"):
        logging.getLogger(name).setLevel(settings.log_level.upper())
