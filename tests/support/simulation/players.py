"""Seven simulated players who click current and stale buttons and send random commands."""

from dataclasses import replace

from bot.commands.callback_data import CallbackData
from bot.core import Channel
from bot.features.tables.models import Stage
from bot.features.tables.operations import seating
from tests.support.app_harness import list_buttons
from tests.support.moves import list_turn_moves
from tests.support.simulation.ledger import get_table_id
from tests.support.simulation.process import (
    ANN,
    BOB,
    CAT,
    DAN,
    DISCORD_CHANNEL,
    EVE,
    FAY,
    GUS,
    TELEGRAM_GROUP,
    TELEGRAM_TOPIC,
)

USERS = (ANN, BOB, CAT, DAN, EVE, FAY, GUS)
RANDOM_COMMANDS = (
    *("/play", "/play dos", "/join", "/join", "/addbot hard", "/deal", "/invite", "/table"),
    *("/hand", "/hand", "/hint", "/pause", "/kick", "/leave", "/settings", "/start", "/replay"),
    *("/stats", "/leaderboard", "/attack", "/attack 7C", "/defend", "/take", "/pass", "/match"),
    *("/draw", "/lay R5", "/dos", "/cancel"),
)


class SimulatedPlayers:
    def __init__(self, bot):
        self.bot, self.rng = bot, bot.rng
        self.channels = [TELEGRAM_GROUP, TELEGRAM_TOPIC, DISCORD_CHANNEL]
        self.idle_users, self.sent_requests = set(), []
        self.remaining_turns = 200  # at zero, they send only random input
        self.blocked_users = set()  # the bot may consider their private chat closed

    def list_tables(self, *stages):
        states = self.bot.app.tables.by_id.values()
        return [
            s for s in states if not s.table.close_reason and s.table.stage in (stages or Stage)
        ]

    def choose_random(self, choices):
        choices = list(choices)
        return self.rng.choice(choices) if choices else None

    # Requests

    def can_send(self, user, channel):
        platform = self.bot.platforms[user.platform]
        is_unreachable = (channel or user) in platform.unreachable or (
            channel and channel.group_id in platform.migrations
        )
        return (
            platform.is_up
            and not is_unreachable
            and (not channel or channel.platform == user.platform)
        )

    def enqueue_command(self, user, channel, line):
        if self.can_send(user, channel):
            clock, request_id = self.bot.clock, str(next(self.bot.id_counter))

            def deliver_command(sent_at=clock.time):
                if self.can_send(user, channel):
                    self.bot.enqueue_command(
                        user, channel, line, id=request_id, age_seconds=clock.time - sent_at
                    )

            self.sent_requests.append(deliver_command)
            deliver_command()

    def send_command(self, user, channel, line):
        self.enqueue_command(user, channel, line)
        self.bot.run_until_idle()

    def enqueue_click(self, user, message_ref, screen, button):
        channel = self.bot.get_callback_channel(message_ref, screen)
        if button and self.can_send(user, channel):
            self.sent_requests.append(
                lambda: (
                    self.can_send(user, channel)
                    and self.bot.enqueue_callback(user, channel, button.data, message_ref)
                )
            )
            self.sent_requests[-1]()

    def click_matching_button(self, user, state, *substrings):
        """Click a button whose data contains one of `substrings`, on the newest screen with one."""
        messages = self.bot.platforms[user.platform].messages
        for message_ref, screen in reversed(messages.items()):
            if (
                screen.address in (user, state.table.location.channel)
                and get_table_id(screen) == state.table.id
            ):
                matches = [
                    b
                    for b in list_buttons(screen)
                    if b.enabled and any(w in b.data for w in substrings)
                ]
                if matches:
                    self.enqueue_click(user, message_ref, screen, self.rng.choice(matches))
                    return True
        return False

    def choose_channel(self, user, state):
        """Choose where `user` sends a command about this table: its channel, or None for a DM."""
        channel = state.table.location.channel
        return (
            self.choose_random([None, channel, channel]) if self.can_send(user, channel) else None
        )

    def resend_request(self):
        if request := self.choose_random(self.sent_requests[-8:]):
            request()
            request()

    # Tables

    def create_table(self):
        channel = self.choose_random([*self.channels, None])
        platform_users = [
            user for user in USERS if not channel or user.platform == channel.platform
        ]
        host, game = self.choose_random(platform_users), self.choose_random(["durak", "dos"])
        self.send_command(host, channel, f"/play {game}")
        lobbies = [s.table for s in self.list_tables(Stage.LOBBY) if s.is_host(host)]
        if not lobbies:
            return
        table = lobbies[-1]
        for guest in self.rng.sample(USERS, self.choose_random([1, 1, 2, 2, 3, 5])):
            if channel and guest in platform_users:
                self.enqueue_command(guest, channel, "/join")
            else:
                self.enqueue_command(guest, None, f"/join {table.enrollment.invite_code}")
        self.bot.run_until_idle()
        for _ in range(self.choose_random([0, 0, 1, 2])):
            self.send_command(
                host, channel, f"/addbot {self.choose_random(['easy', 'normal', 'hard'])}"
            )
        rules = {
            "durak": [
                "preset=0",
                "preset=1",
                "preset=2",
                "rule=teams:1",
                "rule=teams:0",
                "rule=show_trump:1",
            ],
            "dos": ["rule=target:1"] * 7 + ["rule=target:2"],
        }[table.game_type]
        turn_settings = [
            "turn=0",
            "turn=30",
            "turn=60",
            "forced=0",
            "forced=1",
            "calls=1",
            "calls=0",
        ]
        for text in (self.choose_random(rules), *self.rng.sample(turn_settings, 2)):
            if self.can_send(host, channel):
                self.bot.enqueue_callback(host, channel, str(CallbackData("set", table.id, text)))
        self.bot.advance_time(self.choose_random([0, 3]))
        if self.rng.random() < 0.85:
            self.send_command(host, channel, "/deal")

    def play_turns(self, turn_count):
        for _ in range(min(turn_count, self.remaining_turns)):
            if state := self.choose_random(self.list_tables(Stage.PLAYING) or self.list_tables()):
                self.advance_table(state)
            else:
                self.create_table()

    def play_to_end(self):
        if not (state := self.choose_random(self.list_tables(Stage.PLAYING))):
            return
        for _ in range(min(250, self.remaining_turns)):
            state = self.bot.app.tables.by_id.get(state.table.id)
            if not state or state.table.close_reason:
                return
            self.advance_table(state)
            if state.table.stage is Stage.OVER:
                return

    def advance_table(self, state):
        """Have a random player perform the action that the table is waiting for."""
        table, self.remaining_turns = state.table, self.remaining_turns - 1
        seats = [seat for seat in table.seats if seat.user and seat.user not in self.idle_users]
        is_playing = table.stage is Stage.PLAYING
        seat = self.choose_random(
            [
                s
                for s in seats
                if s.timing.turn or s.status.is_away or not is_playing or table.is_paused
            ]
        )
        if not seat:
            self.bot.advance_time(
                15 if self.idle_users & {s.user for s in table.seats if s.timing.turn} else 2
            )
        elif not is_playing:
            substrings = ["|rematch|", "|deal|", "|addbot|", "|switch|", "|set|"]
            if not self.click_matching_button(
                seat.user, state, *substrings[: self.choose_random([2, 3, 5])]
            ):
                self.enqueue_command(seat.user, self.choose_channel(seat.user, state), "/hand")
            self.bot.advance_time(1)
        elif seat.status.is_away or table.is_paused:
            if not self.click_matching_button(seat.user, state, "|back|", "|resume|"):
                self.enqueue_command(seat.user, self.choose_channel(seat.user, state), "/hand")
            self.bot.advance_time(1)
        else:
            self.play_move(state, seat.user)
        if (
            is_playing
            and any(seat.timing.exposure for seat in table.seats)
            and self.rng.random() < 0.3
        ):
            self.click_matching_button(
                self.choose_random(seats or table.seats).user or ANN, state, "|press|"
            )
        self.bot.run_until_idle()

    def play_move(self, state, user):
        use_command = self.rng.random() < 0.25 or user in self.blocked_users
        if use_command or not self.click_matching_button(user, state, "|move|", "|page|"):
            view = state.get_view(state.table.find_seat_index(user))
            move = self.choose_random(list_turn_moves(state.definition, view))
            line = f"/{move.verb} {state.definition.parser.format_move_arguments(move)}"
            self.enqueue_command(user, self.choose_channel(user, state), line)
        if self.rng.random() < 0.1:
            self.resend_request()
        self.bot.advance_time(self.choose_random([0, 1, 1, 2]))

    def send_random_input(self, request_count, is_concurrent):
        for _ in range(request_count):
            user, roll = self.choose_random(USERS), self.rng.random()
            platform = self.bot.platforms[user.platform]
            if roll < 0.3:
                channel = self.choose_random(
                    p for p in [*self.channels, None] if self.can_send(user, p)
                )
                self.enqueue_command(user, channel, self.choose_random(RANDOM_COMMANDS))
            elif roll < 0.33 and self.can_send(user, None):
                self.bot.enqueue_callback(
                    user,
                    None,
                    str(CallbackData("learn", text=self.choose_random(["durak", "dos"]))),
                )
            else:
                messages = list(platform.messages.items())[-12:] if roll < 0.7 else platform.history
                visible = [
                    (message_ref, screen)
                    for message_ref, screen in messages[-self.choose_random([12, 60, 600]) :]
                    if screen.rows
                    and (screen.address == user or isinstance(screen.address, Channel))
                ]
                if visible:
                    message_ref, screen = self.choose_random(visible)
                    self.enqueue_click(
                        user,
                        message_ref,
                        screen,
                        self.choose_random(b for b in list_buttons(screen) if b.data),
                    )
            if not is_concurrent:
                self.bot.run_until_idle()

    def send_table_command(self, line):
        states = self.list_tables()
        if line == "/kick":
            states = [s for s in states if seating.list_kickable_indexes(s)] or states
        if not (state := self.choose_random(states)):
            return
        table = state.table
        hosts = [person.user for person in table.people if state.is_host(person.user)]
        seated_users = [person.user for person in table.people]
        user = self.choose_random({"/join": USERS, "/kick": hosts}.get(line, seated_users)) or ANN
        if line == "/kick":
            idle_users = [
                seat.user for seat in table.seats if seat.user and seat.status.missed_turn_count
            ]
            line += f" {self.choose_random(idle_users or seated_users or USERS).id}"
        if line == "/forgetme" and self.can_send(user, None):
            self.bot.enqueue_callback(user, None, str(CallbackData("forget", text="yes")))
        else:
            self.enqueue_command(user, self.choose_channel(user, state), line)
        self.send_random_input(self.choose_random([0, 2]), is_concurrent=True)

    def play_with_ephemeral_hand(self):
        seats = [(s, p.user) for s in self.list_tables(Stage.PLAYING) for p in s.table.people]
        for state, user in seats:
            if user.platform == "discord" and self.click_matching_button(
                user, state, "|here|", "|private|"
            ):
                return self.play_turns(6)
        return self.enqueue_command(EVE, DISCORD_CHANNEL, "/hand")

    def abandon_lobby(self, is_deserted):
        """Open a lobby in a new channel, so that no game is affected, then desert or remove it."""
        channel = replace(DISCORD_CHANNEL, channel_id=f"spare{next(self.bot.id_counter)}")
        self.send_command(EVE, channel, "/play")
        if is_deserted:
            guest = next(user for user in USERS if user.platform == "discord" and user != EVE)
            self.send_command(guest, channel, "/join")
            self.send_command(EVE, channel, f"/kick {guest.id}")
            self.send_command(EVE, channel, "/leave")
        else:
            self.bot.platforms[channel.platform].unreachable.add(channel)
            self.bot.ledger.mark_channel_removed(channel)
            self.bot.run_coroutine(
                self.bot.app.dispatcher.handle_chat_lost(
                    channel.platform, channel.group_id, channel.channel_id
                )
            )

    def toggle_idle_player(self):
        seated_users = [
            person.user for s in self.list_tables(Stage.PLAYING) for person in s.table.people
        ]
        self.idle_users = set() if self.idle_users else {self.choose_random(seated_users)} - {None}
        self.play_turns(12)

    def assert_can_open_tables(self):
        for platform in self.bot.platforms.values():
            platform.unreachable.clear()
        for user, channel in [
            *((ANN, p) for p in self.channels[:2]),
            (EVE, DISCORD_CHANNEL),
            (BOB, None),
        ]:
            self.send_command(user, channel, "/play")
            self.bot.advance_time(10)
            assert any(state.table.location.channel == channel for state in self.list_tables())

    # Chats

    def delete_random_message(self):
        platform = self.choose_random(self.bot.platforms.values())
        if message_ref := self.choose_random(list(platform.messages)[-6:]):
            platform.deleted_refs.add(message_ref)
            del platform.messages[message_ref]

    def toggle_bot_block(self):
        seated_users = [
            person.user for state in self.list_tables() for person in state.table.people
        ]
        blocked_users = [user for user in USERS if user in self.blocked_users]
        user = self.choose_random(
            blocked_users if blocked_users and self.rng.random() < 0.6 else seated_users or USERS
        )
        platform = self.bot.platforms[user.platform]
        if user not in self.blocked_users:
            platform.unreachable.add(user)
            self.blocked_users.add(user)
            return
        platform.unreachable.discard(user)
        if platform.is_up:
            faults_before = (
                self.bot.coverage["store: rejected"] + self.bot.coverage["store: response lost"]
            )
            task = self.bot.enqueue_command(user, None, "/start")
            self.bot.run_until_idle()
            faults_after = (
                self.bot.coverage["store: rejected"] + self.bot.coverage["store: response lost"]
            )
            if task.done() and faults_after == faults_before:
                self.blocked_users.discard(user)

    def change_group(self, change, notify_bot):
        dispatcher, channel = self.bot.app.dispatcher, self.choose_random(self.channels)
        platform = self.bot.platforms[channel.platform]
        if change == "move":
            old_id = self.channels[0].group_id
            if not self.bot.database.fetch_rows(f"SELECT id FROM chats WHERE address = '{old_id}'"):
                return  # a real group migrates once, so the bot is never two ids behind
            new_id = self.bot.platforms["telegram"].migrations[old_id] = f"{old_id}0"
            self.channels[:2] = [
                replace(old_channel, group_id=new_id) for old_channel in self.channels[:2]
            ]
            event = dispatcher.handle_chat_migrated("telegram", old_id, new_id)
        elif change == "remove":
            platform.unreachable.add(channel)
            self.bot.ledger.mark_channel_removed(channel)
            event = dispatcher.handle_chat_lost(
                channel.platform, channel.group_id, channel.channel_id
            )
        else:
            event = dispatcher.handle_member_left(
                channel.platform, channel.group_id, self.choose_random(USERS)
            )
        if notify_bot:
            self.bot.run_coroutine(event)
        else:
            event.close()
        self.play_turns(3)
        platform.unreachable.discard(channel)

    def mute_bot(self, seconds):
        channel = (
            self.choose_random({s.table.location.channel: 0 for s in self.list_tables()})
            or self.channels[0]
        )
        self.bot.platforms[channel.platform].muted_until[channel] = self.bot.clock.time + seconds
        self.play_turns(6)

    def vote_to_cancel(self):
        if state := self.choose_random(self.list_tables(Stage.PLAYING)):
            for person in state.table.people:
                self.send_command(person.user, self.choose_channel(person.user, state), "/cancel")

    def simulate_outage(self, platform_name, seconds):
        self.bot.set_connected(platform_name, is_up=False)
        self.bot.run_until_idle()
        self.play_turns(2)
        self.bot.advance_time(seconds)
        self.bot.set_connected(platform_name, is_up=True)
        self.send_random_input(2, is_concurrent=True)
