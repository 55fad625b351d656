"""The objects that live as long as the app, for features and adapters to look up."""

from dataclasses import dataclass, field
from typing import cast

from bot.config import Config
from bot.core.clock import Clock
from bot.core.events import EventBus
from bot.core.tasks import TaskSet
from bot.delivery import Delivery


@dataclass(frozen=True, slots=True)
class Services:
    """The shared services as attributes, and each feature's own by type: `services[TableCache]`.

    A lookup must import the type, so the layer rules in pyproject.toml cover it too.
    """

    config: Config
    clock: Clock
    tasks: TaskSet
    events: EventBus
    delivery: Delivery
    _instances: dict[type, object] = field(default_factory=dict)

    def add[T](self, service: T) -> T:
        self._instances[type(service)] = service
        return service

    def __getitem__[T](self, service_type: type[T]) -> T:
        return cast("T", self._instances[service_type])
