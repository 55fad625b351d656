"""Creates and ends a tournament's tables: ordinary tables with no board message or rematch."""

from dataclasses import replace

from bot.features.tables.models import CloseReason, Deal, Stage, Table, Timestamps
from bot.features.tables.operations import closing, lobby, seating
from bot.features.tables.state import TableState
from bot.features.tournaments.models import Pairing, Tournament


def create_table(tournament: Tournament, pairing: Pairing, now: float) -> TableState:
    """Return a dealt table with the id from `pairing`, so that it cannot be stored twice."""
    entrants = {entrant.person.id: entrant for entrant in tournament.entrants}
    seats = tuple(
        seating.create_seat(
            entrant.person,
            now,
            nickname=entrant.nickname,
            has_fool_cap=False,
            supports_ephemeral=entrant.supports_ephemeral,
        )
        for entrant in map(entrants.__getitem__, pairing.person_ids)
    )
    location = replace(
        tournament.location, slot=f"tournament:{pairing.table_id}", tournament_id=tournament.id
    )
    table = Table(
        pairing.table_id,
        tournament.game_type,
        location,
        tournament.settings,
        0,
        seats,
        Timestamps(now),
    )
    return lobby.start_game(
        TableState(replace(table, deal=Deal(dealer_index=pairing.table_number))), now
    )


def list_finish_positions(table: Table) -> list[int]:
    """Return the finish positions by seat, or an empty list if `table` has no result."""
    return [seat.score.finish_position for seat in table.seats] if table.stage is Stage.OVER else []


def end_if_stalled(state: TableState, now: float, is_overdue: bool) -> TableState:
    """End a game that is overdue or abandoned, so that it does not delay the tournament."""
    table = state.table
    is_stalled = table.stage is Stage.PLAYING and (is_overdue or is_abandoned(table))
    return closing.finalize_game(state, now, CloseReason.EXPIRED) if is_stalled else state


def is_abandoned(table: Table) -> bool:
    """Return whether all players are away, or all but one have resigned.

    A game with no moves would not count, so the remaining player must first make one move.
    """
    remaining_count = sum(not seat.status.has_resigned for seat in table.seats)
    return table.is_everyone_away or (remaining_count == 1 and table.is_underway)
