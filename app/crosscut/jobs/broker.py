"""Wake-up calls. A message names only a queue, so losing or repeating one does no harm."""

import logging
import sqlite3
from collections.abc import Iterable
from typing import Any, Literal, get_args

from celery import Celery
from kombu.connection import Connection
from kombu.transport import sqlalchemy as embedded
from sqlalchemy import delete, text

# Short units have their own queue and process, so that they never wait behind training.
Queue = Literal["short", "long"]
QUEUES: tuple[Queue, ...] = get_args(Queue)
DRAIN_TASK = "crosscut.drain"
# With no timeouts, a connection that is dropped silently hangs its publisher, and leaves its worker deaf.
REDIS_OPTIONS = {
    "socket_connect_timeout": 2,
    "socket_timeout": 5,
    "socket_keepalive": True,
    "health_check_interval": 10,
}

# The default is a second, and the transport hands any option of this name to SQLAlchemy, which refuses it.
embedded.Transport.polling_interval = 0.05

log = logging.getLogger(__name__)


class KeptJournal(sqlite3.Connection):
    """With a journal that stays, and pages set aside, the embedded broker goes on working when its disk is full."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute("PRAGMA journal_mode=PERSIST")


EMBEDDED_OPTIONS: dict[str, Any] = {"connect_args": {"timeout": 30, "factory": KeptJournal}}
SET_ASIDE = (
    "CREATE TABLE room AS SELECT zeroblob(500000) AS bytes",
    "UPDATE room SET bytes = randomblob(500000)",
    "DROP TABLE room",
)


class Broker:
    def __init__(self, url: str) -> None:
        self.celery = Celery("crosscut", broker=url, set_as_current=False)
        self.celery.conf.update(task_ignore_result=True, task_publish_retry=False)
        self._embedded = url.startswith("sqla")
        self.celery.conf.broker_transport_options = options = EMBEDDED_OPTIONS if self._embedded else REDIS_OPTIONS
        # Giving up at once keeps a request from hanging while the broker is away.
        self._options = options | {"max_retries": 0}

    def declare(self) -> None:
        """Create the embedded broker's queues. Workers that race to do so crash."""
        if self._embedded:
            with self._connection() as connection:
                for queue in QUEUES:
                    self.celery.amqp.queues[queue](connection.default_channel).declare()
                with connection.default_channel.session as session:
                    for statement in ("DROP TABLE IF EXISTS room", *SET_ASIDE):
                        session.execute(text(statement))
                        session.commit()

    def check(self) -> None:
        with self._connection() as connection:
            connection.ensure_connection(max_retries=0)

    def wake(self, queue: Queue) -> None:
        """Call a worker, unless a call is already waiting. A failure is left for reconciling to make good."""
        try:
            with self._connection() as connection:
                if not connection.default_channel.queue_declare(queue).message_count:
                    self.celery.send_task(DRAIN_TASK, [queue], queue=queue, connection=connection)
        except Exception as error:
            log.warning("Could not wake the %s queue: %s", queue, type(error).__name__)

    def wake_all(self, queues: Iterable[Queue]) -> None:
        for queue in queues:
            self.wake(queue)

    def prune(self) -> None:
        """The embedded broker keeps delivered messages for ever."""
        if self._embedded:
            with self._connection() as connection:
                channel = connection.default_channel
                with channel.session as session, session.begin():
                    session.execute(delete(channel.message_cls).where(channel.message_cls.visible.is_(False)))

    def _connection(self) -> Connection:
        return self.celery.connection_for_write(transport_options=self._options)
