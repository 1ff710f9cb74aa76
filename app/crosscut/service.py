from crosscut.jobs.broker import Broker
from crosscut.settings import Settings
from crosscut.store.database import Store


class Service:
    """What an API or worker process holds for its lifetime."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings.database_url.get_secret_value())
        self.broker = Broker(settings.broker_url.get_secret_value())
