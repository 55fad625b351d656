"""Runs the app without a chat platform.

Players send commands and callbacks straight to the dispatcher, and a `FakeSender` records the
output.
"""

import itertools
from contextlib import AsyncExitStack
from dataclasses import dataclass

import engine
from bot.app import open_app
from bot.commands import Request
from bot.commands.callback_data import CallbackData
from bot.config import Config
from bot.core import Channel, User
from bot.core.screen import MAX_BUTTON_ROWS, MAX_BUTTONS_PER_ROW, MAX_CALLBACK_BYTES
from bot.delivery.sender import ChatUnreachableError, MessageNotFoundError, RateLimits
from bot.features.tables.limits import Delays
from bot.features.tables.models import Stage
from tests.support.clock import ManualClock
from tests.support.moves import build_move_callback, render_expected_hand, suggest_turn_move

TEST_DELAYS = Delays(callback_burst=float("inf"))
_BIDI_MARKS = dict.fromkeys(map(ord, "\u2068\u2069\u200e\u200f"))


def get_plain_text(screen):
    return screen.text.translate(_BIDI_MARKS)


def get_reply_text(reply):
    return get_plain_text(reply.screen)


def is_error_reply(reply, error_code, expected_text):
    """Return whether `reply` has `error_code` and its text contains `expected_text`."""
    return reply.error_code == error_code and expected_text in get_reply_text(reply)


def build_deck(*hands, then=""):
    """Return the top cards of a deck that deals `hands`, in seat order, when seat 0 deals."""
    rounds = zip(*(hand.split() for hand in (*hands[1:], hands[0])), strict=True)
    return " ".join([*itertools.chain(*rounds), then])


def list_buttons(screen):
    return [button for row in screen.rows for button in row]


def list_labels(screen):
    return [button.label.translate(_BIDI_MARKS) for button in list_buttons(screen)]


def assert_within_limits(screen):
    data = [button.data for button in list_buttons(screen) if button.data]
    assert len(screen.rows) <= MAX_BUTTON_ROWS and all(
        len(row) <= MAX_BUTTONS_PER_ROW for row in screen.rows
    )
    assert len(set(data)) == len(data) and all(len(d.encode()) <= MAX_CALLBACK_BYTES for d in data)
    assert 0 < len(screen.text) <= 1900


@dataclass
class SenderCall:
    time: float
    method: str
    recipient: object
    message_ref: str
    screen: object = None
    png: bytes | None = None


class FakeSender:
    """A `Sender` that records its calls.

    If `get_injected_error(method, recipient)` returns an exception, the call raises it.
    """

    def __init__(self, harness, rate_limits):
        self.harness, self.rate_limits = harness, rate_limits
        self.messages, self.calls, self.unreachable = {}, [], set()
        self.get_injected_error = lambda method, recipient: None
        self._ref_counter = itertools.count(1)

    def _record_call(self, method, recipient, message_ref, screen=None, png=None):
        self.calls.append(
            SenderCall(self.harness.clock.now(), method, recipient, message_ref, screen, png)
        )
        if screen:
            try:
                assert_within_limits(screen)
            except AssertionError as error:
                self.harness.limit_violations.append((error, screen))
        if recipient in self.unreachable:
            raise ChatUnreachableError
        if error := self.get_injected_error(method, recipient):
            raise error
        if method != "post" and message_ref not in self.messages:
            raise MessageNotFoundError

    async def post_message(self, screen, png):
        message_ref = str(next(self._ref_counter))
        self._record_call("post", screen.address, message_ref, screen, png)
        self.messages[message_ref] = screen
        return message_ref

    async def edit_message(self, message_ref, screen, png):
        self._record_call("edit", screen.address, message_ref, screen, png)
        self.messages[message_ref] = screen

    async def delete_message(self, address, message_ref):
        self._record_call("delete", address, message_ref)
        del self.messages[message_ref]

    def build_link(self, payload):
        return f"https://chat.invalid/bot?start={payload}"

    def build_share_link(self, payload, text):
        return ""

    def list_messages(self, recipient):
        """Return the messages sent to `recipient` as (reference, screen), oldest first."""
        return [
            (message_ref, screen)
            for message_ref, screen in self.messages.items()
            if screen.address == recipient
        ]

    def get_latest_message(self, recipient):
        """Return the latest (reference, screen) sent to `recipient`, ignoring reminders."""
        return [entry for entry in self.list_messages(recipient) if "🔔" not in entry[1].text][-1]


class Player:
    def __init__(self, harness, name, platform="chat", locale="en", admin=False):
        self.harness, self.name, self.locale, self.is_admin = harness, name, locale, admin
        self.user = User(platform, f"user{next(harness.id_counter)}")
        self.sender = harness.senders[platform]

    def build_request(self, channel, **overrides):
        async def is_admin():
            return self.is_admin

        title = f"Group {channel.group_id}" if channel else ""
        defaults = {"name": self.name, "locale": self.locale, "title": title, "is_admin": is_admin}
        return Request(user=self.user, channel=channel, **defaults | overrides)

    async def send_command(self, line, channel=..., **overrides):
        """Send the command `line` in `channel`: the group by default, or a private chat if None."""
        name, _, text = line.lstrip("/").partition(" ")
        channel = self.harness.group if channel is ... else channel
        request = self.build_request(
            channel, **{"id": str(next(self.harness.id_counter))} | overrides
        )
        return await self.harness.await_reply(
            self.harness.app.dispatcher.handle_command(request, name, text)
        )

    async def send_private_command(self, line, **overrides):
        return await self.send_command(line, None, **overrides)

    async def send_callback(self, data, channel=None, message="", **overrides):
        request = self.build_request(channel, message_ref=message, **overrides)
        return await self.harness.await_reply(
            self.harness.app.dispatcher.handle_callback(request, data)
        )

    async def click_button(self, label, screen=None, **overrides):
        """Click the first button whose label contains `label`, on `screen` or else on the board."""
        sender = self.harness.senders[screen.address.platform if screen else "chat"]
        screen = screen or self.harness.board
        matches = [
            b
            for b, text in zip(list_buttons(screen), list_labels(screen), strict=True)
            if label in text
        ]
        assert matches, f"no {label!r} among {list_labels(screen)}"
        message_ref = next(
            (message_ref for message_ref, message in sender.messages.items() if message is screen),
            "",
        )
        channel = screen.address if isinstance(screen.address, Channel) else None
        return await self.send_callback(
            matches[0].data, overrides.pop("channel", channel), message_ref, **overrides
        )

    @property
    def hand(self):
        return self.sender.get_latest_message(self.user)[1]

    @property
    def expected_hand(self):
        """The screen that this player's hand message should currently show."""
        return render_expected_hand(self.state, self.seat_index)

    @property
    def state(self):
        return self.harness.app.tables.list_for_user(self.user)[-1]

    @property
    def seat_index(self):
        return self.state.table.find_seat_index(self.user)

    @property
    def seat(self):
        return self.state.table.seats[self.seat_index]

    @property
    def view(self):
        return self.state.get_view(self.seat_index)

    def build_move_callback(self, move, state=None):
        """Return the callback data of the hand message's button for `move`."""
        state = state or self.state
        return build_move_callback(state, state.require_seat_index(self.user), move, "h")

    async def play_move(self, move=None, state=None):
        """Play `move`, or by default the normal computer player's choice for this turn."""
        state = state or self.state
        view = state.get_view(state.require_seat_index(self.user))
        if isinstance(move, str):
            move = engine.Move.parse(move)
        move = move or suggest_turn_move(state.definition, view)
        return await self.send_callback(self.build_move_callback(move, state))


class AppHarness:
    def __init__(
        self,
        database=":memory:",
        rate_limits=None,
        delays=TEST_DELAYS,
        render_pictures=False,
        **config,
    ):
        self.clock, self.id_counter, self.limit_violations = (
            ManualClock(1_800_000_000),
            itertools.count(1),
            [],
        )
        self.config = Config(database=str(database), **config)
        self.options = {"clock": self.clock, "delays": delays, "render_pictures": render_pictures}
        self.senders = {
            name: FakeSender(self, rate_limits or RateLimits()) for name in ("chat", "other")
        }
        self.sender, self.group = self.senders["chat"], Channel("chat", "-1")
        self.players = []

    async def __aenter__(self):
        self.exit_stack = AsyncExitStack()
        self.app = await self.exit_stack.enter_async_context(open_app(self.config, **self.options))
        for name, sender in self.senders.items():
            self.app.delivery.attach_sender(name, sender)
        await self.app.wait_until_idle()
        return self

    async def __aexit__(self, *exc_info):
        await self.exit_stack.aclose()
        assert not self.limit_violations

    async def restart(self, downtime=0):
        await self.exit_stack.aclose()
        self.clock.timers.clear()
        self.clock.time += downtime
        await self.__aenter__()

    async def await_reply(self, pending_reply):
        reply = await pending_reply
        for screen in filter(None, (reply.screen, reply.fallback)):
            assert_within_limits(screen)
        await self.app.wait_until_idle()
        return reply

    async def advance_time(self, seconds):
        await self.clock.advance(seconds, self.app)

    def add_player(self, name, **options):
        self.players.append(Player(self, name, **options))
        return self.players[-1]

    @property
    def board(self):
        return self.sender.get_latest_message(self.group)[1]

    @property
    def state(self):
        return self.app.tables.find_latest_in_channel(self.group)

    @property
    def table(self):
        return self.state.table

    async def create_lobby(self, *players, game="durak", computers=0, settings=(), channel=...):
        """Create a lobby of `players`, hosted by the first, with automatic forced moves off."""
        host = players[0]
        await host.send_command(f"/play {game}", channel)
        for player in players[1:]:
            await player.send_command("/join", channel)
        for _ in range(computers):
            await host.send_command("/addbot", channel)
        for text in ("forced=0", *settings):
            reply = await host.send_callback(str(CallbackData("set", host.state.table.id, text)))
            assert not reply.screen, reply.screen.text

    async def start_game(self, *players, channel=..., **options):
        await self.create_lobby(*players, channel=channel, **options)
        reply = await players[0].send_command("/deal", channel)
        assert not reply.screen, reply.screen.text

    def get_current_player(self, state=None):
        """Return a human player whose turn it is, or None."""
        state = state or self.state
        seats = [state.table.seats[seat_index] for seat_index in state.game.waiting_on]
        users = [seat.user for seat in seats if not seat.is_computer_controlled]
        return next((player for player in self.players if player.user in users), None)

    async def play_until(self, condition, table_id=None):
        table_id = table_id or self.table.id
        for _ in range(5000):
            state = self.app.tables.by_id[table_id]
            if state.table.stage is Stage.OVER or condition(state):
                return state
            if player := self.get_current_player(state):
                reply = await player.play_move(state=state)
                assert not reply.screen, reply.screen.text
            else:
                await self.advance_time(2)
        raise AssertionError("the game did not finish within 5000 steps")

    async def finish_game(self, table_id=None):
        return await self.play_until(lambda state: False, table_id)
