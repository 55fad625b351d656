"""An adversarial player who tries to keep a game from being rated while the others play."""

from bot.commands.callback_data import CallbackData
from bot.features.tables.models import Stage
from tests.support.moves import build_move_callback, suggest_turn_move
from tests.support.simulation import invariants

EVASION_ACTIONS = (
    *("/stop", "/cancel", "/cancel", "/pause", "/pause", "/pause", "/play", "/join", "/kick"),
    *("/leave", "forget", "remove the bot", "no turn limit", "no turn limit", "block the bot"),
)


class Adversary:
    def __init__(self, players):
        self.players, self.bot = players, players.bot

    def try_to_void_game(self, actions):
        """Perform `actions` in order as one player, who then stops moving.

        Assert that the game is still rated.
        """
        players, bot = self.players, self.bot
        invariants.stop_fault_injection(bot)
        bot.advance_time(5)
        players.idle_users = set()
        if not (entry := self._find_rated_game()):
            return
        loser = players.choose_random(p for p in entry.table.people if p.user in entry.moved_users)
        players.idle_users = {loser.user}
        for action in actions:
            if entry.table.stage is Stage.PLAYING:
                self._perform_action(action, loser.user, entry)
                bot.advance_time(players.choose_random([0, 1, 20]))
        self._finish_without(entry, loser.user)
        players.idle_users = set()
        loser_finishes = [finish for finish in entry.finishes if finish.person == loser.id]
        assert loser_finishes and loser_finishes[0].rated, (
            f"{actions} prevented the game from being rated"
        )
        bot.coverage["rated despite evasion"] += 1

    def _find_rated_game(self):
        """Return a game in which humans on two sides have moved and nobody has voted to end it."""
        players = self.players
        for _ in range(60):
            for state in players.list_tables(Stage.PLAYING):
                entry, table = self.bot.ledger.entries[state.table.id], state.table
                sides = state.definition.lobby_rules.get_team_indexes(
                    table.settings.rules, len(table.seats)
                )
                moved_sides = {
                    sides[seat_index]
                    for seat_index, s in enumerate(table.seats)
                    if s.user in entry.moved_users
                }
                are_all_present = all(
                    s.user and not s.is_computer_controlled for s in table.seats if s.person
                )
                if (
                    len(moved_sides) > 1
                    and are_all_present
                    and not entry.cancel_voters
                    and not entry.is_chat_removed
                ):
                    return entry
            if state := players.choose_random(
                s for s in players.list_tables() if len(s.table.people) > 1
            ):
                players.advance_table(state)
            else:
                players.create_table()
        return None

    def _perform_action(self, action, user, entry):
        players, bot, table = self.players, self.bot, entry.table
        channel = table.location.channel if players.can_send(user, table.location.channel) else None
        if action == "forget":
            bot.enqueue_callback(user, None, str(CallbackData("forget", text="yes")))
        elif action == "no turn limit":
            bot.enqueue_callback(user, channel, str(CallbackData("chat", text="turn=0")))
        elif action == "block the bot":
            bot.platforms[user.platform].unreachable.add(user)
            players.blocked_users.add(user)
        elif action == "remove the bot" and channel:
            bot.ledger.mark_channel_removed(channel)
            bot.run_coroutine(
                bot.app.dispatcher.handle_chat_lost(
                    channel.platform, channel.group_id, channel.channel_id, user
                )
            )
        elif action.startswith("/"):
            bot.enqueue_callback(user, channel, str(CallbackData(action[1:], table.id)))
        bot.run_until_idle()

    def _finish_without(self, entry, loser):
        bot = self.bot
        for _ in range(3000):
            state = bot.app.tables.by_id.get(entry.table.id)
            if not state or state.table.close_reason or state.table.stage is not Stage.PLAYING:
                return
            table = state.table
            other_seats = [seat for seat in table.seats if seat.user and seat.user != loser]
            if waiting_seats := [
                seat for seat in other_seats if seat.timing.turn and not table.is_paused
            ]:
                self._play_move(state, waiting_seats[0].user)
            elif table.overdue_indexes:
                bot.enqueue_callback(
                    other_seats[0].user, None, str(CallbackData("claim", table.id))
                )
                bot.coverage["claimed"] += 1
            is_stalled = any(
                seat.timing.turn and not seat.is_computer_controlled for seat in table.seats
            )
            needs_long_wait = (
                is_stalled and not waiting_seats and not table.settings.turn_settings.turn_seconds
            )
            bot.advance_time(5000 if needs_long_wait else 0 if waiting_seats else 15)

    def _play_move(self, state, user):
        seat_index = state.table.find_seat_index(user)
        move = suggest_turn_move(state.definition, state.get_view(seat_index))
        self.bot.enqueue_callback(user, None, build_move_callback(state, seat_index, move))
