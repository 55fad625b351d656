"""Decides when tables are dealt, their sizes, and which entrants play together."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import combinations, permutations, product
from random import Random

from bot.features.tournaments.models import Pairing, Tournament

DEAL_DELAY_SECONDS = 5.0  # time to read a result before the next deal
TABLE_SIZE = 4
MAX_SMALL_FIELD = 8  # so few entrants fill only two tables, and mostly play in rounds
# These counts exceed one table (of five, in a small field), so that opponents get mixed.
MIN_WAITING, MIN_WAITING_SMALL_FIELD = 5, 6
MIN_WAITING_AFTER_TIMEOUT, WAIT_TIMEOUT_SECONDS = 3, 300.0
_REMATCH_PENALTY = 3


def _is_large_field(tournament: Tournament) -> bool:
    return sum(entrant.is_ready for entrant in tournament.entrants) > MAX_SMALL_FIELD


def get_next_deal_time(tournament: Tournament) -> float | None:
    """Return when the waiting entrants will be paired if nothing changes, or None."""
    wait_starts, is_large = (
        sorted(entrant.waiting_since for entrant in tournament.waiting_entrants),
        _is_large_field(tournament),
    )
    deal_times, min_waiting = [], MIN_WAITING if is_large else MIN_WAITING_SMALL_FIELD
    if len(wait_starts) >= min_waiting:
        deal_times.append(wait_starts[min_waiting - 1] + DEAL_DELAY_SECONDS)
    if len(wait_starts) >= 2 and not tournament.active_pairings:
        last_ended_at = max(
            (pairing.ended_at or 0.0 for pairing in tournament.pairings), default=0.0
        )
        deal_times.append(max(wait_starts[1], last_ended_at) + DEAL_DELAY_SECONDS)
    if len(wait_starts) >= MIN_WAITING_AFTER_TIMEOUT and is_large:
        deal_times.append(
            max(
                wait_starts[0] + WAIT_TIMEOUT_SECONDS,
                wait_starts[MIN_WAITING_AFTER_TIMEOUT - 1] + DEAL_DELAY_SECONDS,
            )
        )
    return min(deal_times, default=None)


def pair_waiting_entrants(
    tournament: Tournament, allowed_sizes: Container[int]
) -> list[tuple[int, ...]]:
    """Assign all waiting entrants to tables whose sizes are in `allowed_sizes`."""
    person_ids, history = [e.person.id for e in tournament.waiting_entrants], tournament.pairings
    sizes = compute_table_sizes(
        len(person_ids), allowed_sizes, is_large_field=_is_large_field(tournament)
    )
    return assign_tables(person_ids, history, sizes, f"{tournament.id}:{len(history)}")


def compute_table_sizes(
    player_count: int, allowed_sizes: Container[int], is_large_field: bool
) -> list[int]:
    """Return the sizes of the fewest balanced tables of at most four, or of one table of five.

    With `is_large_field`, five or eight players get one extra table. They have usually just come
    from one or two tables, and would otherwise meet the same opponents again.
    """
    table_count = -(-player_count // TABLE_SIZE)
    if player_count == TABLE_SIZE + 1 and player_count in allowed_sizes and not is_large_field:
        table_count = 1
    elif player_count == 2 * TABLE_SIZE and is_large_field:
        table_count += 1
    return [
        player_count // table_count + (index < player_count % table_count)
        for index in range(table_count)
    ]


def compute_pair_costs(history: Iterable[Pairing]) -> Counter[tuple[int, int]]:
    """Return each pair's cost: its meeting count squared, plus a penalty if it has just met."""
    meeting_counts: Counter[tuple[int, int]] = Counter()
    last_pairings: dict[int, Pairing] = {}
    for pairing in history:
        meeting_counts.update(permutations(pairing.person_ids, 2))
        last_pairings.update(dict.fromkeys(pairing.person_ids, pairing))
    return Counter(
        {
            (first, second): count**2
            + _REMATCH_PENALTY
            * (
                first in last_pairings[second].person_ids
                or second in last_pairings[first].person_ids
            )
            for (first, second), count in meeting_counts.items()
        }
    )


def assign_tables(
    person_ids: Sequence[int], history: Iterable[Pairing], sizes: Iterable[int], seed: str
) -> list[tuple[int, ...]]:
    """Assign `person_ids` to tables randomly, then swap players while that lowers the cost."""
    costs, shuffled = compute_pair_costs(history), Random(seed).sample(person_ids, len(person_ids))
    tables = [[shuffled.pop() for _ in range(size)] for size in sizes]

    def get_swap_delta(table: list[int], removed_id: int, added_id: int) -> int:
        return sum(
            costs[added_id, other_id] - costs[removed_id, other_id]
            for other_id in table
            if other_id != removed_id
        )

    has_swapped = bool(costs)
    while has_swapped:
        has_swapped = False
        for first, second in combinations(tables, 2):
            for a, b in product(range(len(first)), range(len(second))):
                if (
                    get_swap_delta(first, first[a], second[b])
                    + get_swap_delta(second, second[b], first[a])
                    < 0
                ):
                    first[a], second[b], has_swapped = second[b], first[a], True
    return [tuple(table) for table in tables]
