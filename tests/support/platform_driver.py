"""Drives the users of one group chat through the same interface on Telegram and Discord."""

from dataclasses import replace

import engine
from bot.commands.callback_data import CallbackData
from bot.core import Channel, User
from bot.features.tables.models import Stage
from bot.features.tables.operations import play
from bot.features.tables.views import screens
from tests.support.discord.harness import list_labels
from tests.support.telegram.accounts import TelegramButton
from tests.support.telegram.harness import TableDriver


class PlatformDriver:
    """Drives one group. `send_command` and `click_button` return the text of the response."""

    @property
    def state(self):
        return next((s for s in self.app.tables.by_id.values() if not s.table.close_reason), None)

    def get_seat_index(self, person):
        return self.state.table.find_seat_index(self.get_user(person))

    def get_current_player(self, *people):
        waiting_seats = self.state.game.waiting_on
        return next(
            (person for person in people if self.get_seat_index(person) in waiting_seats), None
        )

    def suggest_move(self, person):
        return engine.suggest(self.state.get_view(self.get_seat_index(person)), "normal", 0)

    @property
    def expected_board(self):
        """The screen that the board message should currently show."""
        return screens.render_board(self.state.table, self.state.get_view(None))

    def is_board_current(self):
        *lines, _countdown = self.expected_board.lines
        return all(line in self.public_texts[0].replace("\\", "") for line in lines)

    async def create_lobby(self, *names, game="durak", admins=()):
        host, *guests = people = self.people = [self.add_person(n, n in admins) for n in names]
        await self.send_command(host, f"/play {game}")
        for guest in guests:
            await self.click_button(guest, "Join")
        return people

    async def start_game(self, *names, settings=(), **options):
        """Start a game with automatic forced moves off, so that every turn waits for its player."""
        people = await self.create_lobby(*names, **options)
        for text in settings:
            await self.send_callback(people[0], str(CallbackData("set", self.state.table.id, text)))
        for label in ("Rules", "Forced: auto", "Deal"):
            await self.click_button(people[0], label)
        return people

    async def play_until(self, condition, *people):
        while self.state.table.stage is Stage.PLAYING and not condition(self.state.game):
            player = self.get_current_player(*people)
            await (self.play_move(player) if player else self.wait(3))

    def build_move_callback(self, person, move):
        table, seat_index = self.state.table, self.get_seat_index(person)
        return str(
            CallbackData.from_moves(
                table.id, self.state.game.turn, table.seats[seat_index].activity.move_count, [move]
            )
        )

    async def finish_game(self):
        """Finish the game, playing consecutive human moves in one commit.

        Other tests cover whole games played through buttons.
        """

        def play_human_moves(state, now):
            while waiting_seats := [
                state.table.seats[seat_index] for seat_index in state.game.waiting_on
            ]:
                if waiting_seats[0].is_computer_controlled:
                    break
                view, move_count = (
                    state.get_view(state.game.waiting_on[0]),
                    waiting_seats[0].activity.move_count,
                )
                legal_moves = tuple(move for move in view.legal if move.verb != "catch")
                move = engine.suggest(replace(view, legal=legal_moves))
                state = play.play_button_moves(
                    state, now, waiting_seats[0].user, [move], (view.turn, move_count)
                )
            return state

        while self.state.table.stage is Stage.PLAYING:
            await self.app.tables.apply_operation(self.state.table.id, play_human_moves)
            await self.advance_time(0)


class TelegramDriver(PlatformDriver):
    def __init__(self, harness):
        self.harness, self.app, self.advance_time = harness, harness.app, harness.advance_time
        self.group = harness.telegram.create_group("Friends")
        self.channel = Channel("telegram", str(self.group.id))

    def add_person(self, name, admin=False):
        self.group.members.append(person := self.harness.telegram.create_user(name))
        self.group.admins += [person] * admin
        person.username = name if name.isascii() else ""
        return person

    def get_user(self, person):
        return User("telegram", str(person.id))

    async def send_private_command(self, person, line):
        await person.send_command(line)
        return person.last_message.text

    async def send_command_with_mention(self, person, command, mentioned):
        span = {"offset": len(command) + 1, "length": 3}
        entity = {"type": "text_mention", "user": mentioned.to_json(), **span}
        await person.send_command(f"{command} you", self.group, entities=[entity])

    async def erase_account(self, person):
        await person.send_command("/forgetme")
        await person.click_button(person.last_message, person.last_message.buttons[0])

    async def send_callback(self, person, data):
        await person.click_button(self.group.last_message, TelegramButton("", data))

    async def send_command(self, person, line):
        old_messages = {*person.messages, *self.group.messages}
        await person.send_command(line, self.group)
        new_messages = [
            m for m in (*self.group.messages, *person.messages) if m not in old_messages
        ]
        return "\n".join(message.text for message in new_messages)

    async def click_button(self, person, label):
        message = next(
            m for m in reversed(self.group.messages) if label in (b.label for b in m.buttons)
        )
        return (await person.click_button(message, label)).text

    async def play_move(self, person):
        await TableDriver(self.harness, self.group, self.state.table.id).play_move(person)

    async def send_callback_twice(self, person, data):
        answers = [
            person.enqueue_click(person.last_message, TelegramButton("", data)) for _ in range(2)
        ]
        await self.harness.wait_for_answers(answers)

    @property
    def public_texts(self):
        return [message.text for message in self.group.messages]

    def list_private_texts(self, person):
        return [message.text for message in person.messages]

    @property
    def board_labels(self):
        return [button.label for button in self.group.messages[0].buttons]

    def list_files(self, person=None):
        return [message.file[1] for message in (person or self.group).messages if message.file]

    def track_private_message_counts(self, person):
        """Return a list that receives the size of `person`'s private chat after each message."""
        counts = []
        listeners = self.harness.telegram.listeners
        listeners.append(lambda chat, _: chat is person and counts.append(len(person.messages)))
        return counts

    def mute_bot(self):
        """Revoke the bot's permission to send, and return a function that restores it."""
        self.group.send_error = "have no write access to the chat"
        return lambda: setattr(self.group, "send_error", "")

    def make_chat_unreachable(self):
        """Remove the bot from the chat without an event. Return the error text it will receive."""
        self.group.has_bot = False
        return "bot was kicked"

    def forbid_files(self):
        self.group.files_allowed = False


class DiscordDriver(PlatformDriver):
    def __init__(self, harness):
        self.harness, self.app, self.advance_time = harness, harness.app, harness.advance_time
        self.add_person = harness.add_member
        self.channel = Channel("discord", str(harness.guild.id), str(harness.channel.id))

    def get_user(self, person):
        return person.user

    async def send_private_command(self, person, line):
        return await self.send_command(person, line, channel=person.dm_channel)

    async def send_command_with_mention(self, person, command, mentioned):
        await self.send_command(person, f"{command} <@{mentioned.user.id}>")

    async def erase_account(self, person):
        prompt = await person.send_slash_command("forgetme", where=person.dm_channel)
        await person.click_button(prompt, list_labels(prompt)[0])

    async def send_callback(self, person, data):
        await person.send_callback(self.harness.board, data)

    async def send_command(self, person, line, channel=None):
        response = await person.send_slash_command(
            *line.removeprefix("/").split(" ", 1), where=channel
        )
        return response.content if response else ""

    async def click_button(self, person, label):
        visible_messages = self.harness.list_messages(viewer=person)
        response = await person.click_button(
            next(m for m in reversed(visible_messages) if label in list_labels(m)), label
        )
        return response.content if response else ""

    async def play_move(self, person):
        await person.play_move()

    async def send_callback_twice(self, person, data):
        hand = person.hand
        for _ in range(2):  # simcord rejects concurrent clicks
            await person.send_callback(hand, data)

    @property
    def public_texts(self):
        return [message.content for message in self.harness.list_messages()]

    def list_private_texts(self, person):
        return [message.content for message in person.dm_messages]

    @property
    def board_labels(self):
        return list_labels(self.harness.board)

    def list_files(self, person=None):
        messages = person.dm_messages if person else self.harness.list_messages()
        files = (attachment for message in messages for attachment in message.attachments)
        return [self.harness.backend.cdn.get(attachment["url"]) for attachment in files]

    def track_private_message_counts(self, person):
        counts, backend = [], self.harness.backend
        commit = backend.commit_message

        def commit_and_count(*arguments, **options):
            message = commit(*arguments, **options)
            if message.channel_id == person.dm_channel.id:
                counts.append(len(person.dm_messages))
            return message

        backend.commit_message = commit_and_count
        return counts

    def mute_bot(self):
        self.harness.inject_error("*", self.harness.channel, 403, 50013, times=None)
        return self.harness.backend.faults.clear

    def make_chat_unreachable(self):
        self.harness.inject_error("*", self.harness.channel, 404, 10003, times=None)
        return "10003"

    def forbid_files(self):
        self.harness.env.inject_error("PATCH", "/webhooks/*", status=403, code=50013)
