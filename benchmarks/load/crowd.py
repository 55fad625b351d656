"""Simulated groups that play from the screens they receive and retry if none arrives."""

import asyncio
import contextlib
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from random import Random

from benchmarks.load.ledger import ObservedScreen, ScreenLog
from benchmarks.load.process import BotProcess
from bot.commands.callback_data import BOARD_SOURCE, CallbackData, parse_moves
from tests.support.scripted_game import list_legal_buttons
from tests.support.telegram.accounts import (
    CallbackAnswer,
    TelegramButton,
    TelegramChat,
    TelegramMessage,
    TelegramUser,
)
from tests.support.telegram.server import FakeTelegramServer, open_telegram

PLAYER_NAMES = ("Ann", "Bob", "Cyrus", "Dina", "Egor", "Fay")
RETRY_SECONDS = 10.0  # A group retries after this long without a new screen.
STALL_TIMEOUT_SECONDS = 120.0
_PASSIVE_VERBS = ("take", "pass", "draw")


class SimulatedGroup:
    """The simulated players of one group chat, who play one table after another."""

    def __init__(
        self, generator: LoadGenerator, game_type: str, player_count: int, settings: tuple[str, ...]
    ) -> None:
        self.people = [generator.telegram.create_user(name) for name in PLAYER_NAMES[:player_count]]
        self.chat = generator.telegram.create_group("Friends", *self.people)
        self.screen_logs: list[ScreenLog] = []  # One per table, the current one last.
        self.finished_count = 0
        self.move_count = 0  # The number of moves sent.
        self.move_interval = 0.0  # The mean seconds between moves.
        self.max_moves = 0.0  # The group pauses after this many moves.
        self.last_activity_at = time.monotonic()
        self._generator, self._game_type, self._settings = generator, game_type, settings
        self._latest_by_chat: dict[TelegramChat, tuple[TelegramMessage, ObservedScreen | None]] = {}
        self._logs_by_message: dict[
            tuple[TelegramChat, int], ScreenLog
        ] = {}  # Keyed by chat and message id.
        self._next_move_at = 0.0
        self._rematch_after = 0  # The `finished_count` at the last rematch request.
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_dealt(self) -> bool:
        """Whether the board and every player's hand have been received."""
        return bool(self.screen_logs) and len(self.screen_logs[-1].screens_by_chat) > len(
            self.people
        )

    @property
    def is_over(self) -> bool:
        return 0 < len(self.screen_logs) == self.finished_count

    def handle_message(self, chat: TelegramChat, message: TelegramMessage) -> None:
        buttons_by_action = _group_buttons_by_action(message)
        screen_log = self._find_screen_log(message, buttons_by_action)
        if not self.screen_logs or screen_log is not self.screen_logs[-1]:
            return  # A reminder, an error or an earlier table's final update.
        self.last_activity_at, observation = time.monotonic(), None
        if "deal" not in buttons_by_action:
            screen_log.screens_by_chat[chat.id].append(
                observation := ObservedScreen(self.last_activity_at, message.text)
            )
        self._latest_by_chat[chat] = message, observation
        if chat is self.chat and "rematch" in buttons_by_action and not self.is_over:
            self.finished_count += 1
            self._generator.on_result(self)
        self._respond_to_screen(chat)

    def retry_actions(self) -> None:
        self.last_activity_at = time.monotonic()
        if not self.screen_logs:
            self.people[0].enqueue_command(f"/play {self._game_type}", self.chat)
        for chat in self._latest_by_chat:
            self._respond_to_screen(chat)

    def request_rematch(self) -> None:
        self._rematch_after = self.finished_count
        self._respond_to_screen(self.chat)

    def _find_screen_log(
        self, message: TelegramMessage, buttons_by_action: dict[str, list[TelegramButton]]
    ) -> ScreenLog | None:
        for buttons in buttons_by_action.values():
            table_id = CallbackData.parse(buttons[0].data).table_id
            if table_id and all(screen_log.table_id != table_id for screen_log in self.screen_logs):
                self.screen_logs.append(ScreenLog(table_id))
                self._latest_by_chat.clear()
            if table_id:
                screen_log = next(
                    screen_log for screen_log in self.screen_logs if screen_log.table_id == table_id
                )
                self._logs_by_message[message.chat, message.id] = screen_log
        return self._logs_by_message.get((message.chat, message.id))

    def _respond_to_screen(self, chat: TelegramChat) -> None:
        message = self._latest_by_chat[chat][0]
        buttons_by_action, host = _group_buttons_by_action(message), self.people[0]
        if chat is not self.chat:
            if list_legal_buttons(message):
                self._schedule_move(chat)
        elif "rematch" in buttons_by_action and self._rematch_after == self.finished_count:
            host.enqueue_click(message, buttons_by_action["rematch"][0])
        elif "deal" in buttons_by_action:
            unseated = [person for person in self.people if person.name not in message.text]
            if unseated:
                unseated[0].enqueue_click(message, buttons_by_action["join"][0])
            elif "⏳" not in message.text:
                self._start_game(message, buttons_by_action["deal"][0])

    def _start_game(self, lobby: TelegramMessage, deal_button: TelegramButton) -> None:
        for person in self.people if len(self.screen_logs) == 1 else ():
            person.enqueue_command("/start")  # Telegram requires this of a new user after Join.
        # One user's callbacks are handled in order, so the settings apply before the deal.
        for setting in self._settings:
            callback = CallbackData("set", self.screen_logs[-1].table_id, setting, BOARD_SOURCE)
            self.people[0].enqueue_click(lobby, TelegramButton("", str(callback)))
        self.people[0].enqueue_click(lobby, deal_button)

    def _schedule_move(self, person: TelegramUser) -> None:
        if self._timer:
            self._timer.cancel()
        delay = max(0.0, self._next_move_at - time.monotonic())
        self._timer = asyncio.get_running_loop().call_later(delay, self._send_move, person)

    def set_move_interval(self, seconds: float, max_moves: float = float("inf")) -> None:
        self.move_interval, self.max_moves = seconds, max_moves
        self._next_move_at = time.monotonic() + self._generator.rng.uniform(0, seconds)
        self.retry_actions()

    def _send_move(self, person: TelegramUser) -> None:
        if person not in self._latest_by_chat or self.move_count >= self.max_moves:
            return
        (hand, observation), rng = self._latest_by_chat[person], self._generator.rng
        if not (observation and (choices := list_legal_buttons(hand))):
            return
        card_buttons = [
            button
            for button in choices
            if _get_move_notation(button).split()[0] not in _PASSIVE_VERBS
        ]
        button, now = rng.choice(card_buttons or choices), time.monotonic()
        observation.pressed_at = observation.pressed_at or now
        self.move_count += 1
        self._next_move_at = now + self.move_interval * rng.uniform(0.5, 1.5)
        if rng.random() < self._generator.typed_move_ratio:
            person.enqueue_command(f"/{_get_move_notation(button)}")
        else:
            person.enqueue_click(hand, button)


class LoadGenerator:
    def __init__(self, telegram: FakeTelegramServer, seed: int) -> None:
        self.telegram, self.rng = telegram, Random(seed)
        self.groups: list[SimulatedGroup] = []
        self.typed_move_ratio = 0.0  # The fraction of moves sent as text commands.
        self.on_result: Callable[[SimulatedGroup], None] = SimulatedGroup.request_rematch
        self._groups_by_chat: dict[TelegramChat, SimulatedGroup] = {}
        self._last_message_at = time.monotonic()
        telegram.listeners.append(self._dispatch_message)

    def add_group(self, game_type: str, player_count: int, *settings: str) -> SimulatedGroup:
        """Add a group that opens a table, deals and waits for `set_move_interval`."""
        group = SimulatedGroup(self, game_type, player_count, settings)
        self.groups.append(group)
        self._groups_by_chat |= dict.fromkeys((group.chat, *group.people), group)
        group.retry_actions()
        return group

    @property
    def move_count(self) -> int:
        return sum(group.move_count for group in self.groups)

    async def wait_until(self, condition: Callable[[], object]) -> None:
        """Run until `condition` holds, failing after STALL_TIMEOUT_SECONDS without a message."""
        while not condition():
            await self.run_for(0.05)
            assert time.monotonic() < self._last_message_at + STALL_TIMEOUT_SECONDS, (
                "timed out waiting for a message"
            )

    async def run_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (now := time.monotonic()) < deadline:
            await asyncio.sleep(min(1.0, deadline - now))
            for group in self.groups:
                if now > group.last_activity_at + RETRY_SECONDS + 2 * group.move_interval:
                    group.retry_actions()

    def _dispatch_message(
        self, chat: TelegramChat, output: TelegramMessage | CallbackAnswer
    ) -> None:
        if isinstance(output, TelegramMessage):
            self._last_message_at = time.monotonic()
            self._groups_by_chat[chat].handle_message(chat, output)


@contextlib.asynccontextmanager
async def open_load_generator(seed: int) -> AsyncIterator[tuple[LoadGenerator, BotProcess]]:
    """Yield a load generator on an empty loopback Telegram, and an unstarted bot process."""
    with tempfile.TemporaryDirectory() as directory:
        async with open_telegram(validate=False, keep_history=False) as telegram:
            process = BotProcess(telegram, Path(directory))
            try:
                yield LoadGenerator(telegram, seed), process
            finally:
                await process.kill()
            process.assert_no_logged_errors()


def _group_buttons_by_action(message: TelegramMessage) -> dict[str, list[TelegramButton]]:
    """Return the buttons of a board or hand message, grouped by callback action."""
    buttons_by_action: dict[str, list[TelegramButton]] = {}
    for button in message.buttons:
        if (callback := CallbackData.parse(button.data)) and callback.source:
            buttons_by_action.setdefault(callback.action, []).append(button)
    return buttons_by_action


def _get_move_notation(button: TelegramButton) -> str:
    return str(parse_moves(CallbackData.parse(button.data).text)[1][0])
