"""Runs the whole bot in-process against the fake Telegram server, and plays games on it."""

import asyncio
import contextlib

import engine
from bot.app import open_app
from bot.commands.callback_data import CallbackData, parse_moves
from bot.config import Config, TelegramConfig
from bot.core import Channel, User
from bot.delivery.sender import RateLimits
from bot.features.tables.limits import NO_DELAYS
from bot.features.tables.models import Stage
from tests.support import leak_checks
from tests.support.moves import render_expected_hand
from tests.support.telegram.accounts import CallbackAnswer

NAMES = ("Ann", "Bob", "Cyrus", "Dina", "Egor", "Fay")
WILD_CARD_HELP_TEXT = (
    "💡 🌈2 is any colour; # is any number up to 10."  # names a card that nobody may hold
)


def _is_telegram_seat(seat):
    return seat.user and seat.user.platform == "telegram"


class TelegramHarness:
    """Runs the bot. Unless started with `rate_limited`, screens are current after each action."""

    def __init__(self, telegram, clock, database):
        self.telegram, self.clock, self.database = telegram, clock, database
        self.app = None
        self._exit_stack = contextlib.AsyncExitStack()

    async def start(
        self, *, rate_limited=False, render_pictures=False, delays=NO_DELAYS, **settings
    ):
        self._options = {
            "rate_limited": rate_limited,
            "render_pictures": render_pictures,
            "delays": delays,
            **settings,
        }
        telegram, stop = self.telegram, asyncio.Event()
        telegram_config = TelegramConfig(token=telegram.token, api_url=telegram.url)
        config = Config(database=self.database, telegram=telegram_config, **settings)
        rate_limits = None if rate_limited else RateLimits()
        self.app = await self._exit_stack.enter_async_context(
            open_app(
                config,
                clock=self.clock,
                delays=delays,
                rate_limits=rate_limits,
                render_pictures=render_pictures,
            )
        )
        telegram.rate_limited, telegram.wait_for_bot = rate_limited, self.wait_until_idle
        bot_task = asyncio.create_task(self.app.run_telegram(stop))
        self._exit_stack.push_async_callback(lambda: bot_task)
        self._exit_stack.callback(stop.set)
        await telegram.wait_until(lambda: telegram.is_polled)
        await telegram.wait_until_idle()

    async def stop(self):
        await self._exit_stack.aclose()
        await self.telegram.wait_until(lambda: not self.telegram.is_polled)

    async def restart(self, downtime=0, **changes):
        await self.stop()
        self.clock.time += downtime
        await self.start(**self._options | changes)

    async def wait_until_idle(self):
        # A failed reply is followed by a fallback reply a few event loop iterations later.
        for _ in range(2):
            await self.app.wait_until_idle()
            for _ in range(3):
                await asyncio.sleep(0)
        await self.app.wait_until_idle()

    async def advance_time(self, seconds):
        await self.clock.advance(seconds, self)

    async def wait_for_answers(self, answers):
        """Wait until every callback query in `answers` has been answered."""
        await self.telegram.wait_until_idle()
        await self.telegram.wait_until(lambda: all(answer.is_answered for answer in answers))

    def get_latest_table(self, person):
        """Return a driver, without a group, for the newest table at which `person` is seated."""
        return TableDriver(
            self, None, self.app.tables.list_for_user(User("telegram", str(person.id)))[-1].table.id
        )

    def create_group(self, member_count, title="Friends", **group_options):
        """Return a new group followed by its members, who have all started the bot."""
        people = [self.telegram.create_user(name) for name in NAMES[:member_count]]
        return self.telegram.create_group(title, *people, **group_options), *people

    async def create_lobby(self, group, *people, game="durak", topic=None):
        """Create a lobby: the first of `people` sends /play and the others click Join."""
        await people[0].send_command(f"/play {game}", group, topic=topic)
        channel = Channel("telegram", str(group.id), str(topic or ""))
        table = TableDriver(self, group, self.app.tables.find_latest_in_channel(channel).table.id)
        await table.wait_for_rate_limit()
        for person in people[1:]:
            answer = await table.click_button(person, "join")
            if answer.url:
                await person.open_start_link(answer.url)
            await table.wait_for_rate_limit()
        return table

    async def start_game(self, group, *people, game="durak", topic=None, setup_labels=()):
        """Create a lobby and deal. The host first clicks the buttons in `setup_labels`."""
        table = await self.create_lobby(group, *people, game=game, topic=topic)
        for label in (*setup_labels, "deal"):
            assert not (await table.click_button(people[0], label)).text
            await table.wait_for_rate_limit()
        return table


class TableDriver:
    """Drives one table through its messages, and records them for `assert_no_leaks`."""

    def __init__(self, harness, group, id):
        self.harness, self.group, self.id = harness, group, id
        self._positions, self._sent_messages, self._seat_by_chat_id = {}, [], {}
        self._app = self._last_state = None
        harness.telegram.listeners.append(self._record_message)
        assert self.state

    @property
    def state(self):
        """The table's current state, or its last state if it has closed."""
        if self._app is not self.harness.app:
            self._app = self.harness.app
            self._app.tables.on_changed.append(lambda *_: self.state)
        self._last_state = self._app.tables.by_id.get(self.id, self._last_state)
        if game := self._last_state.game:
            self._positions[game.step] = game
            seats = enumerate(self._last_state.table.seats)
            self._seat_by_chat_id |= {
                int(seat.user.id): index for index, seat in seats if _is_telegram_seat(seat)
            }
        return self._last_state

    @property
    def game(self):
        return self.state.game

    @property
    def channel(self):
        return self.state.table.location.channel

    @property
    def is_over(self):
        return self.state.table.stage is Stage.OVER

    @property
    def board(self):
        return self.get_live_message(self.group)

    def get_hand(self, person):
        ephemeral_hands = [
            message
            for message in person.ephemeral_messages.values()
            if self._belongs_to_table(message)
        ]
        return ephemeral_hands[-1] if ephemeral_hands else self.get_live_message(person)

    def get_live_message(self, chat):
        """Return the newest message in `chat` that has ever been this table's board or hand."""
        ids = {item.id for item in chat.history if self._belongs_to_table(item)}
        return next(message for message in reversed(chat.messages) if message.id in ids)

    def _belongs_to_table(self, item):
        callbacks = [CallbackData.parse(button.data) for button in getattr(item, "buttons", ())]
        return any(
            callback and callback.source and callback.table_id == self.id for callback in callbacks
        )

    def is_hand_current(self, person):
        hand = self.get_hand(person)
        expected = render_expected_hand(self.state, self.get_seat_index(person))
        return (
            hand.text == "\n".join((expected.title, *expected.get_lines(bool(hand.photo)))).strip()
        )

    def get_seat_index(self, person):
        return self.state.table.find_seat_index(User("telegram", str(person.id)))

    def get_person(self, seat_index):
        user = self.state.table.seats[seat_index].user
        return user and self.harness.telegram.chats[int(user.id)]

    @property
    def current_player(self):
        return self.get_person(self.game.waiting_on[0])

    def suggest_move(self, person):
        return engine.suggest(self.game.view(self.get_seat_index(person)))

    async def wait_for_rate_limit(self):
        if self.harness.telegram.rate_limited:
            await self.harness.advance_time(4)

    async def click_button(self, person, label):
        """Click the board button whose callback action or label matches `label`."""
        matches = (
            b for b in self.board.buttons if b.data and CallbackData.parse(b.data).action == label
        )
        return await person.click_button(self.board, next(matches, label))

    async def start_rematch(self, person):
        await self.click_button(person, "Rematch")
        return TableDriver(
            self.harness,
            self.group,
            self.harness.app.tables.find_latest_in_channel(self.channel).table.id,
        )

    async def find_move_button(self, person, move):
        """Return the button for `move` in `person`'s hand, paging through the hand if necessary."""
        if move.verb in ("dos", "catch"):
            return next(b for b in self.get_hand(person).buttons if "|press|" in b.data)
        pages, visited = [], set()
        while True:
            for button in filter(lambda candidate: candidate.data, self.get_hand(person).buttons):
                callback = CallbackData.parse(button.data)
                if callback.action == "move" and parse_moves(callback.text)[1] == [move]:
                    return button
                if callback.action == "page" and button.data not in visited:
                    visited.add(button.data)
                    pages.append(button)
            assert pages, f"no button plays {move}:\n{self.get_hand(person)}"
            await person.click_button(self.get_hand(person), pages.pop())

    def format_move_command(self, move):
        return f"/{move.verb} {self.state.definition.parser.format_move_arguments(move)}".strip()

    async def play_move(self, person=None, move=None, input_method="tap"):
        """Play `move` as `person` and return it.

        `input_method` is "tap" for a button, "group" or "private" for a command sent there, or
        "bare" for a private command without its slash.
        """
        person = person or self.current_player
        move, step = move or self.suggest_move(person), self.game.step
        if move.verb == "catch":
            await self.harness.advance_time(4)
        if input_method == "tap":
            button = await self.find_move_button(person, move)
            assert not (await person.click_button(self.get_hand(person), button)).text
        else:
            text = "/dos" if move.verb == "catch" else self.format_move_command(move)
            if input_method == "group":
                await person.send_command(
                    text, self.group, topic=int(self.channel.channel_id or 0) or None
                )
            else:
                await person.send_command(text[1:] if input_method == "bare" else text)
        assert self.game.step > step, f"{move} was not played"
        return move

    async def play_to_end(self, *input_methods):
        moves = []
        while not self.is_over:
            moves.append(
                await self.play_move(
                    input_method=input_methods[len(moves) % len(input_methods)]
                    if input_methods
                    else "tap"
                )
            )
        return moves

    def _record_message(self, chat, item):
        if (
            (game := self.game)
            and not self.is_over
            and (chat is self.group or chat.id in self._seat_by_chat_id)
        ):
            buttons = () if isinstance(item, CallbackAnswer) else item.buttons
            parts = [item.text, *(f"{b.label}\n{b.data}\n{b.url}" for b in buttons)]
            if getattr(item, "file", None):
                parts.append(item.file[1].decode())
            self._sent_messages.append(
                leak_checks.SentMessage(
                    self._seat_by_chat_id.get(chat.id), game.step, "\n".join(parts)
                )
            )

    def assert_no_leaks(self):
        """Assert that no card was sent to anyone from whom it was hidden at the time."""
        positions = []
        for step in range(self.game.step + 1):
            # Moves saved in one commit have no intermediate positions.
            positions.append(self._positions.get(step) or positions[-1])
        max_lag = 20 if self.harness.telegram.rate_limited else 4
        seed = self.state.deal["seed"]
        assert leak_checks.assert_no_leaks(
            positions,
            self._sent_messages,
            seed=seed,
            example_texts=[WILD_CARD_HELP_TEXT],
            max_lag=max_lag,
        )
