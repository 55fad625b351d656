"""What a feature can register, and the lookup tables built from all features."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import ClassVar

from bot.commands.context import Context
from bot.commands.error_messages import ERROR_MESSAGES as SHARED_ERROR_MESSAGES
from bot.commands.error_messages import ErrorMessages
from bot.commands.request import Reply, Request
from bot.commands.services import Services
from bot.core.clock import ClockJump

type Handler = Callable[[Context, str], Awaitable[Reply]]
# Returns None to leave the request to the next handler.
type OptionalHandler = Callable[[Context, str], Awaitable[Reply | None]]
# Returns pairs of a label and the argument text that it stands for.
type Completer = Callable[[Context, str], Awaitable[list[tuple[str, str]]]]


@dataclass(frozen=True, slots=True)
class Command:
    """A slash command, which a button can also send. Mark its texts with `N_`."""

    name: str
    handler: Handler
    description: str = ""  # empty keeps it out of the platforms' menus
    argument: str = ""  # describes the one optional text argument; empty if there is none
    option_name: str = "text"  # the argument's name, where a platform needs one
    _: KW_ONLY
    menu_position: int = 1000
    completer: Completer | None = None
    is_public: bool = False  # in a group, its reply is normally a public screen
    in_groups: bool = True  # listed in a group's menu; it works everywhere regardless
    in_private: bool = True
    allows_anonymous: bool = False  # it needs no person, so it can be sent in a chat's name
    is_move: bool = False  # has no button; its handler checks age and table


class Trigger(Enum):
    """A request that names no command."""

    TEXT = auto()  # a private message without a slash
    UNKNOWN_COMMAND = auto()  # or text that no TEXT handler accepted
    ANONYMOUS_COMMAND = auto()  # sent in a chat's name, though it needs a person
    BOT_ADDED = auto()


class Feature:
    """Base class of a feature's entry point. Every member is optional."""

    commands: ClassVar[tuple[Command, ...]] = ()
    # Callback actions that are not commands. Posted buttons contain these names, so never change
    # them.
    buttons: ClassVar[Mapping[str, Handler]] = frozendict()
    # Called before the handler of another feature's command or button of this name.
    overrides: ClassVar[Mapping[str, OptionalHandler]] = frozendict()
    triggers: ClassVar[Mapping[Trigger, OptionalHandler]] = frozendict()
    # Commands and buttons that work even in a group outside `allowed_chats`.
    unrestricted_actions: ClassVar[frozenset[str]] = frozenset()
    # The text for each `CommandError` code, marked with `N_`. Each must fit a 200-character pop-up.
    error_messages: ClassVar[ErrorMessages] = frozendict()

    def __init__(self, services: Services) -> None:
        """Create the feature's services, and subscribe to events."""
        self._services = services

    async def start(self) -> None:
        """Load the stored state. Features start in dependency order."""

    def stop(self) -> None:
        """Cancel all timers."""

    def close(self) -> None:
        """Release worker processes, once no task is running."""

    async def save_on_shutdown(self) -> None:
        """Save the state that is only in memory. Called only after a clean shutdown."""

    def get_metrics(self) -> dict[str, float]:
        return {}

    def handle_clock_jump(self, jump: ClockJump) -> None:
        """Adjust stored times, so that `jump` makes no deadline pass."""

    def is_duplicate(self, request: Request) -> bool:
        """Return whether an earlier process already applied `request`."""
        return False

    def prepare_context(self, ctx: Context) -> None:
        """Fill in `ctx` from memory. Called before the rate limit, so it must do no I/O."""

    async def load_context(self, ctx: Context) -> None:
        """Fill in `ctx` from the database, before any handler runs."""


class Registry:
    def __init__(self, features: Iterable[type[Feature]]) -> None:
        self.commands: dict[str, Command] = {}
        self.buttons: dict[str, Handler] = {}
        self.overrides: dict[str, list[OptionalHandler]] = {}
        self.triggers: dict[Trigger, list[OptionalHandler]] = {trigger: [] for trigger in Trigger}
        self.unrestricted_actions: set[str] = set()
        self.error_messages = dict(SHARED_ERROR_MESSAGES)
        for feature in features:
            self._add_feature(feature)
        menu_commands = (command for command in self.commands.values() if command.description)
        self.menu = tuple(sorted(menu_commands, key=lambda command: command.menu_position))
        self.takes_text = {name: bool(command.argument) for name, command in self.commands.items()}

    def _add_feature(self, feature: type[Feature]) -> None:
        commands = {command.name: command for command in feature.commands}
        _add_unique(self.commands, commands)
        _add_unique(
            self.buttons, {name: c.handler for name, c in commands.items() if not c.is_move}
        )
        _add_unique(self.buttons, feature.buttons)
        _add_unique(self.error_messages, feature.error_messages)
        self.unrestricted_actions |= feature.unrestricted_actions
        for name, handler in feature.overrides.items():
            self.overrides.setdefault(name, []).append(handler)
        for trigger, handler in feature.triggers.items():
            self.triggers[trigger].append(handler)


def _add_unique[T](target: dict[str, T], entries: Mapping[str, T]) -> None:
    if duplicates := target.keys() & entries.keys():
        raise ValueError(f"Registered by two features: {', '.join(sorted(duplicates))}.")
    target.update(entries)
