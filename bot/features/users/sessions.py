"""Stores web sessions. Only the hash of each token is stored."""

from typing import NamedTuple

import sqlalchemy as sa

from bot.core import WEB_PLATFORM, Person, User
from bot.features.users.people import find_person
from bot.storage.schema import people, sessions

MAX_SESSIONS_PER_PERSON = 10

_DAY_SECONDS = 86400
LINK_TTL_SECONDS = 7 * _DAY_SECONDS  # the idle timeout of a game with no turn limit
CHAT_USER_TTL_SECONDS = _DAY_SECONDS
GUEST_TTL_SECONDS = 90 * _DAY_SECONDS  # counted from the last visit
MAX_COUNTED_GAP_SECONDS = 7 * _DAY_SECONDS


class Session(NamedTuple):
    person: Person
    series_id: str  # restricts access to one series of tables; empty for all the person's tables
    expires_at: float


def add_session(db: sa.Connection, digest: str, session: Session, now: float) -> None:
    """Store `session`, revoking the person's earlier sessions for the same series.

    Only their newest `MAX_SESSIONS_PER_PERSON` sessions are kept.
    """
    _delete_expired(db, now)
    is_owner = sessions.c.person == session.person.id
    if session.series_id:
        db.execute(sessions.delete().where(is_owner, sessions.c.series == session.series_id))
    newest = sa.select(sessions.c.hash).where(is_owner).order_by(sessions.c.expires.desc())
    if excess_hashes := db.scalars(newest.offset(MAX_SESSIONS_PER_PERSON - 1)).all():
        db.execute(sessions.delete().where(sessions.c.hash.in_(excess_hashes)))
    values = {
        "person": session.person.id,
        "series": session.series_id,
        "expires": session.expires_at,
    }
    db.execute(sessions.insert().values(hash=digest, **values))


def _delete_expired(db: sa.Connection, now: float) -> None:
    """Delete expired sessions and erase their guests, who could no longer request erasure."""
    is_expired = sessions.c.expires <= now
    has_expired_session = people.c.id.in_(sa.select(sessions.c.person).where(is_expired))
    guests = people.update().where(has_expired_session, people.c.platform == WEB_PLATFORM)
    db.execute(guests.values(platform="", account=None, name="", settings="{}"))
    db.execute(sessions.delete().where(is_expired))


def rebase_expiry(db: sa.Connection, resumed_at: float) -> None:
    """Adjust expiry times to a clock that has run without a jump only since `resumed_at`.

    A long gap between the newest session and `resumed_at` may be a wrong clock or downtime, and an
    erased guest cannot be restored, so it does not count against guests. If the newest session is
    in the future, the clock has gone back, and all sessions go back with it.
    """
    is_guest = sessions.c.person.in_(
        sa.select(people.c.id).where(people.c.platform == WEB_PLATFORM)
    )
    lifetime = sa.case(
        (is_guest, GUEST_TTL_SECONDS),
        (sessions.c.series != "", LINK_TTL_SECONDS),
        else_=CHAT_USER_TTL_SECONDS,
    )
    last_issued_at = db.scalar(sa.select(sa.func.max(sessions.c.expires - lifetime)))
    if last_issued_at is None:
        return
    gap = resumed_at - last_issued_at
    shift = sessions.update().values(expires=sessions.c.expires + gap)
    if gap > MAX_COUNTED_GAP_SECONDS:
        db.execute(shift.where(is_guest))
    elif gap < -_DAY_SECONDS:
        db.execute(shift)


def find_session(db: sa.Connection, digest: str, now: float) -> Session | None:
    query = sa.select(sessions, people.c.platform, people.c.account).join_from(sessions, people)
    row = db.execute(query.where(sessions.c.hash == digest, sessions.c.expires > now)).first()
    owner = row and row.account and find_person(db, User(row.platform, row.account))
    return Session(owner, row.series, row.expires) if row and owner else None


def renew_session(db: sa.Connection, digest: str, expires_at: float) -> None:
    db.execute(sessions.update().where(sessions.c.hash == digest).values(expires=expires_at))
