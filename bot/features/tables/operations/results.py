"""Computes the finish positions and scores of a finished game."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.core import Person
from bot.features.ratings.models import PlayerResult
from bot.features.tables.models import Stage, Timing
from bot.features.tables.state import TableState

_UNFINISHED_POSITION = 99  # ranks below every player who has finished


def finish_game(state: TableState, now: float) -> TableState:
    """Assign finish positions, scores and the fool's cap, and reveal the seed.

    The game need not have been played to its end if a player has forfeited.
    """
    assert state.deal
    seed, positions = state.deal["seed"], _compute_finish_positions(state)
    seat_positions = zip(state.table.seats, positions, strict=True)
    state = state.with_seats(
        replace(s, score=replace(s.score, finish_position=n)) for s, n in seat_positions
    )
    table, durak_indexes, epaulette_counts = (
        state.table,
        state.durak_indexes,
        _get_epaulette_counts(state),
    )
    hands = (
        state.game.hands if state.game and not table.forfeited_indexes else ((),) * len(positions)
    )
    seats = tuple(
        replace(
            seat,
            person=seat.person and _increment_game_count(seat.person, table.game_type),
            timing=Timing(),
            score=replace(
                seat.score,
                win_count=seat.score.win_count + _is_winner(positions, seat_index, durak_indexes),
                durak_count=seat.score.durak_count + (seat_index in durak_indexes),
                has_fool_cap=seat_index in durak_indexes
                if durak_indexes
                else seat.score.has_fool_cap,
                epaulette_count=seat.score.epaulette_count + epaulette_counts.get(seat_index, 0),
                remaining_cards=tuple(map(str, hands[seat_index]))
                if seat_index in durak_indexes
                else (),
            ),
        )
        for seat_index, seat in enumerate(table.seats)
    )
    deal = replace(table.deal, seed=seed)
    timestamps = replace(table.timestamps, moved_at=now, paused_at=None)
    return state.with_table(
        replace(table, stage=Stage.OVER, seats=seats, deal=deal, timestamps=timestamps)
    )


def _compute_finish_positions(state: TableState) -> list[int]:
    """Return each seat's finish position. Forfeits rank last, the earliest forfeit lowest."""
    sort_keys = [
        (True, -seat.status.dropped_out_at) if seat.status.has_forfeited else (False, position)
        for seat, position in zip(state.table.seats, _compute_card_positions(state), strict=True)
    ]
    return [1 + sum(other_key < key for other_key in sort_keys) for key in sort_keys]


def _compute_card_positions(state: TableState) -> Sequence[int]:
    """Return each seat's finish position according to the cards.

    If the game ended early, the unfinished players tie, ahead of any side with a forfeit.
    """
    view, seats = state.get_view(None), state.table.seats
    if view.result:
        return view.result.places
    sides = state.definition.lobby_rules.get_team_indexes(state.table.settings.rules, len(seats))
    forfeited_sides = {
        sides[seat_index] for seat_index, seat in enumerate(seats) if seat.status.has_forfeited
    }
    return [
        _UNFINISHED_POSITION + 1
        if sides[seat_index] in forfeited_sides
        else state.definition.turn_rules.get_finish_position(view, seat_index)
        or _UNFINISHED_POSITION
        for seat_index in range(len(seats))
    ]


def _get_epaulette_counts(state: TableState) -> Mapping[int, int]:
    """Return the epaulettes by seat index. A forfeit changes the durak, so it awards none."""
    return (
        {}
        if state.table.forfeited_indexes
        else state.definition.turn_rules.count_epaulettes(state.get_view(None))
    )


def _is_winner(positions: Sequence[int], seat_index: int, durak_indexes: Sequence[int]) -> bool:
    return positions[seat_index] == 1 and max(positions) > 1 and seat_index not in durak_indexes


def _increment_game_count(person: Person, game_type: str) -> Person:
    return replace(
        person,
        game_counts={**person.game_counts, game_type: person.game_counts.get(game_type, 0) + 1},
    )


def build_finishes(state: TableState) -> tuple[PlayerResult, ...]:
    """Return a `Finish` for each person.

    The game is rated only if chat users on at least two sides each chose a move.
    """
    seats, durak_indexes = state.table.seats, state.durak_indexes
    sides = state.definition.lobby_rules.get_team_indexes(state.table.settings.rules, len(seats))
    positions = [seat.score.finish_position for seat in seats]
    is_rated = (
        len(
            {
                sides[seat_index]
                for seat_index, s in enumerate(seats)
                if s.status.has_moved and not s.is_unrated
            }
        )
        > 1
    )
    return tuple(
        PlayerResult(
            person=seat.person.id,
            seat=seat_index,
            side=len(seats) + seat_index if seat.status.has_forfeited else sides[seat_index],
            place=positions[seat_index],
            won=_is_winner(positions, seat_index, durak_indexes),
            durak=seat_index in durak_indexes,
            rated=is_rated
            and not seat.is_unrated
            and (seat.status.has_moved or seat.status.has_resigned),
            epaulettes=_get_epaulette_counts(state).get(seat_index, 0),
        )
        for seat_index, seat in enumerate(seats)
        if seat.person
    )
