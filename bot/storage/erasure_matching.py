"""Finds the people in a backup who sent /forgetme after it was made.

A later copy of the database records an erasure only as a person id in `departures`. That id may
identify someone else in the backup, if the two are different databases or diverged at an earlier
restore. An id is therefore matched only with evidence that both copies share its history.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from bot.storage import files, lineage


@dataclass
class ErasureMatches:
    person_ids: set[int] = field(default_factory=set)
    # Erased in a copy of the same database, but possibly someone else in the backup.
    ambiguous_ids: set[int] = field(default_factory=set)
    unreadable_files: list[Path] = field(default_factory=list)
    max_person_id: int = 0  # in any copy of the same database


def find_erased_people(backup_file: Path, other_copies: Sequence[Path]) -> ErasureMatches:
    """Return the people in `backup_file` whom any of `other_copies` shows to have been erased."""
    matches = ErasureMatches()
    with files.connect_read_only(backup_file) as backup:
        accounts, fingerprint = lineage.read_accounts(backup), lineage.read_fingerprint(backup)
        live_ids = {person_id for person_id, account in accounts.items() if account}
        for file in other_copies:
            try:
                with files.connect_read_only(file) as later:
                    erased_ids = (_read_erased_ids(later) & live_ids) - matches.person_ids
                    matches.person_ids |= _match_ids(backup, later, erased_ids)
                    if not fingerprint.is_copy_of(lineage.read_fingerprint(later)):
                        continue
                    max_person_id = lineage.read_max_id(later, "people")
                    matches.max_person_id = max(matches.max_person_id, max_person_id)
                    unmatched_ids = erased_ids - matches.person_ids - matches.ambiguous_ids
                    matches.ambiguous_ids |= unmatched_ids
                    matches.person_ids |= _match_through_copies(
                        accounts, later, unmatched_ids, other_copies
                    )
            except files.READ_ERRORS:
                matches.unreadable_files.append(file)
    matches.ambiguous_ids -= matches.person_ids
    return matches


def match_erased_ids(later: sa.Connection, backup_file: Path) -> set[int]:
    """Return the people in `backup_file` who are erased in `later`, which may be PostgreSQL."""
    with files.connect_read_only(backup_file) as backup:
        accounts = lineage.read_accounts(backup)
        erased_ids = {person_id for person_id in _read_erased_ids(later) if accounts.get(person_id)}
        return _match_ids(backup, later, erased_ids)


def _read_erased_ids(db: sa.Connection) -> set[int]:
    """Return the erased person ids, excluding guests whose session merely expired.

    Schema 1 has neither guests nor a `departures` table.
    """
    if sa.inspect(db).has_table("departures"):
        return set(db.scalars(sa.text("SELECT person FROM departures")))
    return set(db.scalars(sa.text("SELECT id FROM people WHERE account IS NULL")))


def _match_ids(earlier: sa.Connection, later: sa.Connection, person_ids: set[int]) -> set[int]:
    """Return those of `person_ids` that mean the same person in both copies."""
    if not person_ids or _is_ancestor(earlier, later):
        return person_ids
    return {
        person_id
        for person_id in person_ids
        if (game := _read_first_game(earlier, person_id))
        and game == _read_first_game(later, person_id)
    }


def _match_through_copies(
    accounts: lineage.Accounts, later: sa.Connection, person_ids: set[int], copies: Sequence[Path]
) -> set[int]:
    """Match `person_ids` by comparing `accounts` with the `copies` made before the erasure."""
    matched_ids: set[int] = set()
    for file in copies:
        if matched_ids == person_ids:
            break
        with suppress(*files.READ_ERRORS), files.connect_read_only(file) as earlier:
            earlier_accounts = lineage.read_accounts(earlier)
            same_account_ids = {
                person_id
                for person_id in person_ids
                if earlier_accounts.get(person_id) == accounts[person_id]
            }
            matched_ids |= _match_ids(earlier, later, same_account_ids)
    return matched_ids


def _read_first_game(db: sa.Connection, person_id: int) -> lineage.GameKey | None:
    query = sa.text("SELECT min(game) FROM results WHERE person = :id")
    return lineage.read_game_key(db, db.scalar(query, {"id": person_id}))


def _is_ancestor(earlier: sa.Connection, later: sa.Connection) -> bool:
    """Return whether `later` holds all of `earlier`'s games and people, with one row in common."""
    last_game_id = lineage.read_max_id(earlier, "games")
    last_game = lineage.read_game_key(earlier, last_game_id)
    try:
        if last_game and last_game != lineage.read_game_key(later, last_game_id):
            return False
    except sa.exc.DatabaseError:  # `games` is corrupt in `later`, so compare only people
        last_game = None
    earlier_accounts, later_accounts = lineage.read_accounts(earlier), lineage.read_accounts(later)
    if not lineage.contains_accounts(later_accounts, earlier_accounts):
        return False
    if last_game or any(later_accounts[person_id] for person_id in earlier_accounts):
        return True
    groups = sa.text("SELECT id, platform, address FROM chats WHERE address IS NOT NULL")
    return not set(earlier.execute(groups)).isdisjoint(later.execute(groups))
