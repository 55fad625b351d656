"""Runs the real app and Discord client against a simcord guild.

Use `open_discord_harness()`, or `DiscordHarness.open_for_app(app, clock)` for an existing app. Then
call `start_game("Ann", "Bob")` and act through the members that it returns.

The harness asserts that each interaction is acknowledged before any other request and is not left
in the loading state. On exit, it runs the leak check on everything sent while exactly one game was
in progress.
"""

import contextlib
import re
from collections import defaultdict
from dataclasses import astuple, replace

import discord
import simcord
from simcord.backend.serializers import message_payload
from simcord.interactions import base_payload

import engine
from bot.app import open_app
from bot.commands.callback_data import CallbackData, parse_moves
from bot.config import Config
from bot.core import User
from bot.delivery.sender import RateLimits
from bot.features.tables.limits import NO_DELAYS
from bot.features.tables.models import Stage
from engine.cards import SUITS
from tests.support import leak_checks
from tests.support.clock import ManualClock

LOADING_FLAG = 1 << 7


def list_buttons(message):
    return [button for row in message.components for button in row["components"]]


def list_labels(message):
    return [button["label"] for button in list_buttons(message)]


def get_move_callbacks(message):
    """Return the callback data of each enabled move button of `message`, keyed by move."""
    callbacks = {}
    for button in list_buttons(message):
        callback = CallbackData.parse(button.get("custom_id", ""))
        if callback and callback.action == "move" and not button.get("disabled"):
            callbacks[parse_moves(callback.text)[1][0]] = button["custom_id"]
    return callbacks


def _find_latest_message(messages, screen_prefix):
    """Return the last message whose buttons have `screen_prefix`: "b" for board, "h" for hand."""
    matches = [
        message
        for message in messages
        if any(
            button.get("custom_id", "").startswith(f"{screen_prefix}|")
            for button in list_buttons(message)
        )
    ]
    return matches[-1] if matches else None


class DiscordMember:
    def __init__(self, harness, actor):
        self.harness, self.actor, self.name = harness, actor, actor.name
        self.user = User("discord", str(actor.id))

    @property
    def dm_channel(self):
        return self.actor.user.dm_channel

    @property
    def dm_messages(self):
        return self.harness.list_messages(self.dm_channel, self)

    @property
    def ephemeral_messages(self):
        """The messages in the channel that only this member can see."""
        return [m for m in self.harness.list_messages(self.harness.channel, self) if m.is_ephemeral]

    @property
    def hand(self):
        return (
            _find_latest_message(self.ephemeral_messages, "h")
            or _find_latest_message(self.dm_messages, "h")
            or self.dm_messages[0]
        )

    @property
    def seat_index(self):
        return self.harness.state.table.find_seat_index(self.user)

    def close_dms(self):
        self.harness.inject_error("*", self.dm_channel, 403, 50007, times=None)

    async def send_slash_command(self, name, text="", where=None):
        """Send a slash command. Return the response message, or None if none remains."""
        where = where or self.harness.channel
        options = {self.harness.get_option_name(name): text} if text else {}
        if where.id == self.dm_channel.id:
            return await self.harness.await_response(self.actor.user.slash(name, **options))
        return await self.harness.await_response(self.actor.slash(where, name, **options))

    async def fetch_autocomplete(self, name, text=""):
        """Return the autocomplete choices for command `name` as {label: value}."""
        option = self.harness.get_option_name(name)
        choices = await self.actor.autocomplete(self.harness.channel, name, option, text)
        assert len(choices) <= 25
        assert all(0 < len(choice[key]) <= 100 for choice in choices for key in ("name", "value"))
        self.harness.record_text(
            self.actor.id, "\n".join(f"{c['name']} {c['value']}" for c in choices)
        )
        return {choice["name"]: choice["value"] for choice in choices}

    async def click_button(self, message, label):
        (button,) = [
            candidate for candidate in list_buttons(message) if candidate["label"] == label
        ] or [None]
        assert button and not button.get("disabled"), f"no {label!r} in {list_labels(message)}"
        return await self.send_callback(message, button["custom_id"])

    async def send_callback(self, message, data):
        """Send `data` as a click on `message`.

        Unlike simcord's `click`, this works when the message no longer has the button.
        """
        env = self.harness.env

        async def click():
            payload = self.emit_callback(message, data)
            await env.settle()
            return simcord.InteractionResult(env, env.backend.interactions[int(payload["id"])])

        return await self.harness.await_response(click())

    def emit_callback(self, message, data):
        """Emit a button interaction on the gateway and return its payload, without waiting."""
        assert message.visible_to(self.actor.id)
        backend = self.harness.backend
        record, payload = base_payload(
            backend,
            type=3,
            channel_id=message.channel_id,
            guild_id=backend.get_channel(message.channel_id).guild_id,
            user_id=self.actor.id,
            data={"custom_id": data, "component_type": 2},
        )
        record.source_message_id, payload["message"] = message.id, message_payload(backend, message)
        backend.emit("INTERACTION_CREATE", payload)
        return payload

    def suggest_move(self):
        view = self.harness.state.get_view(self.seat_index)
        legal_moves = tuple(
            move for move in view.legal if move.verb != "catch"
        )  # a catch has a delay
        return engine.suggest(replace(view, legal=legal_moves), "normal", 0)

    async def play_move(self, move=None):
        """Play `move` by clicking buttons, paging through the hand until its button appears."""
        move, visited = move or self.suggest_move(), set()
        while move not in get_move_callbacks(self.hand):
            data = [button["custom_id"] for button in list_buttons(self.hand)]
            if move.verb in self.harness.state.definition.call_or_catch_verbs:
                return await self.send_callback(self.hand, next(d for d in data if "|press|" in d))
            pages = [callback for callback in data if "|page|" in callback]
            page = next((callback for callback in pages if callback not in visited), pages[-1])
            assert len(visited) < 200, f"{move} cannot be reached"
            visited |= {page, len(visited)}
            await self.send_callback(self.hand, page)
        return await self.send_callback(self.hand, get_move_callbacks(self.hand)[move])


class DiscordHarness:
    def __init__(self, app, clock, env):
        self.clock, self.env, self.backend = clock, env, env.backend
        self.guild = env.create_guild("Friends")
        self.channel = self.guild.create_text_channel("cards")
        self.members = {}
        self.example_texts = []  # texts that the leak check ignores
        self.sent_by_table = defaultdict(list)
        self.picture_texts = {}  # the cards in each PNG, as text
        self._positions, self._seeds, self._revealed_seeds = defaultdict(list), {}, set()
        self.attach_app(app)
        for name in ("commit_message", "edit_message"):
            setattr(self.backend, name, self._wrap_with_recording(getattr(self.backend, name)))

    @classmethod
    @contextlib.asynccontextmanager
    async def open_for_app(cls, app, clock=None):
        async with simcord.run(app.discord_client(), settle_timeout=30) as env:
            harness = cls(app, clock, env)
            yield harness
            harness.assert_no_leaks()

    def add_member(self, name, admin=False):
        permissions = discord.Permissions(manage_guild=True)
        roles = [self.guild.create_role("Admin", permissions=permissions)] if admin else []
        member = DiscordMember(self, self.guild.add_member(self.env.create_user(name), roles=roles))
        self.members[member.user] = member
        return member

    def create_thread(self, name):
        thread = self.backend.create_thread(self.channel.id, name, self.guild.owner.id)
        return simcord.ChannelHandle(self.env, self.guild, thread)

    def get_option_name(self, command):
        return self.backend.find_command(command, None)["options"][0]["name"]

    def list_messages(self, channel=None, viewer=None):
        stored = self.backend.messages.get((channel or self.channel).id, {}).values()
        return [message for message in stored if message.visible_to(viewer and viewer.actor.id)]

    @property
    def board(self):
        return self.get_board(self.channel)

    def get_board(self, channel):
        return _find_latest_message(self.list_messages(channel), "b")

    @property
    def state(self):
        """The state of the newest open table."""
        return [s for s in self.app.tables.by_id.values() if not s.table.close_reason][-1]

    @property
    def game(self):
        return self.state.game

    @property
    def current_player(self):
        """A human member whose turn it is, or None."""
        seats = self.state.table.seats
        waiting_users = [
            seats[seat_index].user
            for seat_index in self.game.waiting_on
            if not seats[seat_index].is_computer_controlled
        ]
        return next((self.members[user] for user in waiting_users if user in self.members), None)

    def list_requests(self, method, path=""):
        return [c for c in self.env.http_requests if c.method == method and path in c.path]

    def inject_error(self, method, channel, status, code=0, times=1):
        """Fail the next `times` requests for the messages of `channel` with HTTP `status`."""
        path = f"/channels/{channel.id}/messages*"
        self.env.inject_error(method, path, status=status, code=code, times=times)

    async def await_response(self, interaction):
        request_count = len(self.env.http_requests)
        result = await interaction
        await self.app.wait_until_idle()
        assert result.acknowledged
        assert self.env.http_requests[request_count].path.endswith("/callback")
        assert not (result.response and result.response.flags.value & LOADING_FLAG)
        is_command = result._interaction.source_message_id is None
        responses = [result.response] if is_command and result.response else result.followups
        return responses[-1]._message if responses else None

    async def advance_time(self, seconds):
        await self.env.settle()
        await (self.clock.advance(seconds, self.app) if self.clock else self.app.wait_until_idle())
        await self.env.advance_time(seconds)

    async def create_lobby(self, *names, game="durak"):
        host, *guests = members = [self.add_member(name) for name in names]
        await host.send_slash_command("play", game)
        for guest in guests:
            await guest.click_button(self.board, "Join")
        return members

    async def start_game(self, *names, game="durak", preset=None):
        members = await self.create_lobby(*names, game=game)
        if preset:
            await members[0].click_button(self.board, "Rules")
            await members[0].click_button(self.board, preset)
        await members[0].send_slash_command("deal")
        return members

    async def play_to_end(self, move=DiscordMember.play_move, until=lambda: False):
        while not (self.game.result or until()):
            step = self.game.step
            await (move(self.current_player) if self.current_player else self.advance_time(3))
            assert self.game.step > step, f"the game did not advance past step {step}"

    # Recording for the leak check

    def attach_app(self, app):
        self.app, render_png = app, app.delivery.render_pool.render_png

        async def render_and_record(screen, *args):
            png = await render_png(screen, *args)
            fields = repr(screen.picture and astuple(screen.picture))
            faces = re.findall(r"rank='(.+?)', suit='(.)'", fields)
            cards = (rank + suit if suit in SUITS else suit + rank for rank, suit in faces)
            self.picture_texts[png] = " ".join(("Picture:", *cards))
            return png

        app.delivery.render_pool.render_png = render_and_record
        app.tables.on_changed.append(self._record_position)

    def _record_position(self, table_id, _):
        if (state := self.app.tables.by_id.get(table_id)) and state.game:
            positions, self._seeds[table_id] = self._positions[table_id], state.deal["seed"]
            positions += [state.game] * (state.game.step + 1 - len(positions))
            if state.table.stage is Stage.OVER:
                self._revealed_seeds.add(state.deal["seed"])

    def _wrap_with_recording(self, store_message):
        def store_and_record(*args, **options):
            message = store_message(*args, **options)
            viewer = next(iter(self.backend.get_channel(message.channel_id).recipient_ids), None)
            if message.is_ephemeral:
                viewer = message.interaction_metadata["user"]["id"]
            parts = [message.content, *(embed["description"] for embed in message.embeds)]
            parts += [f"{b['label']} {b.get('custom_id')}" for b in list_buttons(message)]
            for attachment in message.attachments:
                content = self.backend.cdn.get(attachment["url"])
                parts.append(self.picture_texts.get(content) or content.decode())
            self.record_text(viewer, "\n".join(parts))
            return message

        return store_and_record

    def record_text(self, viewer, text):
        active_states = [
            s for s in self.app.tables.by_id.values() if s.table.stage is Stage.PLAYING
        ]
        if len(active_states) == 1 and not any(seed in text for seed in self._revealed_seeds):
            table, game = active_states[0].table, active_states[0].game
            seat_index = viewer and table.find_seat_index(User("discord", str(viewer)))
            self.sent_by_table[table.id].append(
                leak_checks.SentMessage(seat_index, game.step, text)
            )

    def assert_no_leaks(self):
        """Assert that no hidden card was sent. Return the number of messages that named a card."""
        return sum(
            leak_checks.assert_no_leaks(
                self._positions[table_id],
                sent,
                seed=self._seeds[table_id],
                example_texts=self.example_texts,
            )
            for table_id, sent in self.sent_by_table.items()
        )


@contextlib.asynccontextmanager
async def open_discord_harness(database=":memory:", **options):
    """Yield a `DiscordHarness`, by default without delays, rate limits or pictures.

    Its `restart()` requires `database` to be a file.
    """
    clock, config = ManualClock(), Config(database=str(database))
    options = {
        "clock": clock,
        "delays": NO_DELAYS,
        "rate_limits": RateLimits(),
        "render_pictures": False,
    } | options

    async def restart(downtime=0):
        await exit_stack.aclose()
        clock.time += downtime
        harness.attach_app(await exit_stack.enter_async_context(open_app(config, **options)))
        await harness.env.restart_bot(harness.app.discord_client())
        await harness.app.wait_until_idle()

    async with contextlib.AsyncExitStack() as exit_stack:
        app = await exit_stack.enter_async_context(open_app(config, **options))
        async with DiscordHarness.open_for_app(app, clock) as harness:
            harness.restart = restart
            yield harness
