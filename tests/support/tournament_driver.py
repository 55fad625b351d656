"""Drives a tournament in the group chat of an `AppHarness`."""

from bot.features.tables.models import Stage
from bot.features.tables.operations import play
from bot.features.tournaments import scoring
from bot.features.tournaments.pairing import DEAL_DELAY_SECONDS
from tests.support.app_harness import get_plain_text
from tests.support.moves import suggest_turn_move

NAMES = ("Ann", "Bob", "Cat", "Dan", "Eve", "Fay", "Gus", "Hal", "Ivy", "Jon", "Kim", "Lev")


def play_human_moves(state, now, max_moves=1000):
    """Play up to `max_moves` human moves as one table operation, stopping at a computer's turn."""
    last_step = state.game.step + max_moves
    while state.table.stage is Stage.PLAYING and state.game.step < last_step:
        seat = state.table.seats[seat_index := state.game.waiting_on[0]]
        if seat.is_computer_controlled:
            break
        view = state.get_view(seat_index)
        move = suggest_turn_move(state.definition, view)
        state = play.play_button_moves(
            state, now, seat.user, [move], (view.turn, seat.activity.move_count)
        )
    return state


async def finish_game(app, table_id, advance_time):
    while (state := app.tables.by_id.get(table_id)) and state.table.stage is Stage.PLAYING:
        new_state = await app.tables.apply_operation(table_id, play_human_moves)
        await advance_time(2 if new_state.table.stage is Stage.PLAYING else 0)


class TournamentDriver:
    def __init__(self, harness):
        self.harness = harness

    @property
    def tournament(self):
        return list(self.harness.app.tournaments.by_id.values())[-1]

    @property
    def active_tables(self):
        """The tables with a game in progress."""
        states = self.harness.app.tables.by_id.values()
        return [
            s.table for s in states if s.table.stage is Stage.PLAYING and not s.table.close_reason
        ]

    @property
    def standings_screen(self):
        """The tournament's message in the group."""
        message_ref = self.harness.app.delivery.reconciler.find_message(
            self.tournament.id, self.channel
        ).ref
        return self.harness.sender.messages[message_ref]

    @property
    def channel(self):
        return self.tournament.location.channel

    def get_entrant(self, player):
        return self.tournament.find_entrant(player.user)

    def get_standing(self, player):
        person_id = self.get_entrant(player).person.id
        return next(
            standing
            for standing in scoring.compute_standings(self.tournament)
            if standing.person_id == person_id
        )

    def get_private_status(self, player):
        """Return the tournament message in `player`'s private chat, which must be the only one."""
        [screen] = [
            s
            for _, s in player.sender.list_messages(player.user)
            if " tournament" in get_plain_text(s).split("\n")[0]
        ]
        return screen

    def list_players_at(self, table):
        return [p for p in self.harness.players if table.find_seat_index(p.user) is not None]

    async def register_players(self, player_count, arguments="dos 30"):
        names = (
            NAMES[:player_count]
            if player_count <= len(NAMES)
            else [f"P{n}" for n in range(player_count)]
        )
        organizer, *others = players = [self.harness.add_player(name) for name in names]
        assert not (await organizer.send_command(f"/tournament {arguments}")).error_code
        for player in others:
            assert not (await player.send_command("/join")).error_code
        return players

    async def start_tournament(self, player_count, arguments="dos 30"):
        players = await self.register_players(player_count, arguments)
        assert not (await players[0].send_command("/deal")).error_code
        return players

    async def finish_games(self, *tables):
        """Finish the games at `tables`, or by default at all active tables."""
        for table in tables or self.active_tables:
            await finish_game(self.harness.app, table.id, self.harness.advance_time)

    async def advance_round(self):
        await self.finish_games()
        await self.harness.advance_time(DEAL_DELAY_SECONDS)

    async def end_tournament(self):
        """End the tournament as its organizer, then finish the games in progress."""
        organizer = next(p for p in self.harness.players if self.is_organizer(p))
        prompt = await organizer.send_command("/stop", self.channel)
        assert not (await organizer.click_button("End the tournament", prompt.screen)).error_code
        await self.finish_games()

    def is_organizer(self, player):
        return (
            entrant := self.get_entrant(player)
        ) and entrant.person.id == self.tournament.opener_id
