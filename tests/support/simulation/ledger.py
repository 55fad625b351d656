"""An independent record of all commits, against which the bot's behaviour is checked."""

from dataclasses import dataclass, field, fields, is_dataclass

import engine
from bot.commands.callback_data import CallbackData
from bot.core import Channel
from bot.features.tables.models import CloseReason, MoveOrigin, Stage
from engine.cards import Card
from tests.support import leak_checks
from tests.support.app_harness import assert_within_limits, list_buttons

ADMINS = ("ann", "eve")
_WILD_CARD_HELP_TEXT = "is any colour"  # this line does not depend on the deal


@dataclass
class LedgerEntry:
    table: object
    seed: str = ""
    users: tuple = ()  # by seat, at the deal
    positions: list = field(default_factory=list)
    was_paused: bool = False
    finishes: tuple = ()
    moved_users: set = field(default_factory=set)  # users who have played a move themselves
    cancel_voters: set = field(default_factory=set)  # reset by the user's next move
    is_chat_removed: bool = False


def get_table_id(screen):
    """Return the table id in the callback data of `screen`, or "" if there is none."""
    callbacks = (CallbackData.parse(button.data) for button in list_buttons(screen) if button.data)
    return next((callback.table_id for callback in callbacks if callback.table_id), "")


def iter_picture_cards(value):
    if isinstance(value, Card):
        yield str(value)
    elif isinstance(value, tuple):
        for item in value:
            yield from iter_picture_cards(item)
    elif is_dataclass(value):
        for item in fields(value):
            yield from iter_picture_cards(getattr(value, item.name))


class Ledger:
    def __init__(self, bot):
        self.bot, self.entries, self.applied_keys = bot, {}, set()

    def record_commit(self, changes, request):
        for change in changes:
            table = change.table
            entry = self.entries.setdefault(table.id, LedgerEntry(table))
            old_table, entry.table = entry.table, table
            entry.was_paused |= table.is_paused
            if change.deal:
                entry.seed = change.deal["seed"]
                entry.users = tuple(seat.user for seat in table.seats)
                entry.positions = [engine.replay(dict(change.deal))]
            for line, _ in change.moves:
                seat, _, move = line.partition(" ")
                entry.positions.append(entry.positions[-1].play(int(seat), move))
            if change.moves:
                self._check_moves(entry, old_table, change.moves, request)
            self._check_seats(old_table, table, request)
            self._check_close_reason(entry, old_table, change, request)
            self._record_coverage(old_table, table, change)

    def _check_moves(self, entry, old_table, moves, request):
        check, table, now = self.bot.check_invariant, entry.table, self.bot.app.clock.now()
        seat_index = int(moves[0].record_line.partition(" ")[0])
        check(not old_table.close_reason, "a move was made at a closed table")
        origin = moves[0].origin
        check((origin is MoveOrigin.PERSON) == bool(request), f"a move is marked {origin}")
        if request:
            check(
                old_table.seats[seat_index].user == request.user, "someone moved for another's seat"
            )
            check(
                request.idempotency_key not in self.applied_keys,
                f"{request.idempotency_key} counted twice",
            )
            self.applied_keys |= {request.idempotency_key} - {None}
            entry.moved_users.add(request.user)
            entry.cancel_voters.discard(request.user)
            return
        check(not old_table.is_paused, "a move was made for someone during a pause")
        seat, turn_seconds = old_table.seats[seat_index], table.settings.turn_settings.turn_seconds
        if table.seats[seat_index].status.missed_turn_count > seat.status.missed_turn_count:
            started_at = seat.timing.turn.started_at
            if not entry.was_paused:  # a pause preserves the remaining time
                started_at = max(started_at, self.bot.up_since[seat.user.platform])
            if started_at > now:  # the clock has since been set back
                started_at = self.bot.up_since[seat.user.platform]
            check(
                turn_seconds and now >= started_at + turn_seconds - 1e-4,
                "a turn timed out before its deadline",
            )
        elif not seat.is_computer_controlled:
            check(
                table.settings.turn_settings.forced_moves,
                "a move was played automatically for a present player",
            )

    def _check_seats(self, old_table, table, request):
        check = self.bot.check_invariant
        users = [seat.user for seat in table.seats_and_waitlist if seat.user]
        check(len(set(users)) == len(users), "someone has two seats")
        if table.close_reason:
            return
        present_ids = [seat.person.id for seat in table.seats if not seat.is_computer_controlled]
        check(
            not present_ids or table.host_id in present_ids,
            "the host is absent while other players are present",
        )
        check(
            not {p.id for p in table.people} & {*table.enrollment.banned_person_ids},
            "a kicked player is seated",
        )
        if (
            len(table.enrollment.banned_person_ids) > len(old_table.enrollment.banned_person_ids)
            and table.stage is not Stage.LOBBY
        ):
            kicked = [
                s
                for s in old_table.seats
                if s.person and s.person.id == table.enrollment.banned_person_ids[-1]
            ]
            check(kicked[0].status.missed_turn_count, "a player who missed no turn was kicked")

    def _check_close_reason(self, entry, old_table, change, request):
        """Check that no transient error closed the table and no single player voided the game."""
        check, table = self.bot.check_invariant, entry.table
        entry.finishes = change.finishes or entry.finishes
        if request and ("cancel" in request.text or "stop" in request.text):
            entry.cancel_voters.add(request.user)
        if table.close_reason is CloseReason.REMOVED:
            # A slow commit can open a table after its channel was deleted.
            is_unreachable = (
                table.location.channel
                in self.bot.platforms[table.location.channel.platform].unreachable
            )
            check(
                entry.is_chat_removed or is_unreachable,
                "a table was closed as REMOVED while its chat is reachable",
            )
        is_closed_early = (
            table.close_reason and not old_table.close_reason and table.stage is Stage.PLAYING
        )
        if not is_closed_early or not entry.moved_users or table.settings.is_lesson:
            return
        active_users = {s.user for s in table.seats if s.user and not s.status.has_forfeited}
        is_allowed_by_reason = {
            CloseReason.AGREED: active_users <= entry.cancel_voters,
            CloseReason.STOPPED: request
            and request.user.id in ADMINS
            and request.user not in entry.users,
            CloseReason.REMOVED: len(active_users) == len(table.people) or not active_users,
        }
        check(
            is_allowed_by_reason.get(table.close_reason, not active_users),
            f"a game was closed without a result: {table.close_reason}",
        )

    def _record_coverage(self, old_table, table, change):
        events = {
            f"finished: {table.game_type}": change.finishes is not None,
            "rated": any(finish.rated for finish in change.finishes or ()),
            f"closed: {table.close_reason}": table.close_reason and not old_table.close_reason,
            "rematch": change.deal and table.deal.game_number > 1,
            "house rules": change.deal and table.game_type == "durak" and table.settings.rules,
            "private table": change.deal
            and not table.location.channel
            and not table.settings.is_lesson,
            "lesson": change.deal and table.settings.is_lesson,
            "two platforms": change.deal and len({p.user.platform for p in table.people}) > 1,
            "forfeited": change.finishes and not change.moves,
            "kicked": len(table.enrollment.banned_person_ids)
            > len(old_table.enrollment.banned_person_ids),
            "paused": table.is_paused and not old_table.is_paused,
            "halted": table.is_everyone_away and not old_table.is_everyone_away,
            "waitlisted": len(table.enrollment.waitlist) > len(old_table.enrollment.waitlist),
            "chat migrated": table.location.channel != old_table.location.channel,
            "catch": any("catch" in move.record_line for move in change.moves),
        }
        if old_table.stage is Stage.PLAYING:
            for old_seat, new_seat in zip(old_table.seats, table.seats, strict=True):
                self.bot.coverage["timed out"] += (
                    new_seat.status.missed_turn_count > old_seat.status.missed_turn_count
                )
                self.bot.coverage["seat reclaimed"] += (
                    old_seat.status.is_away and not new_seat.is_computer_controlled
                )
                self.bot.coverage["left mid-game"] += (
                    new_seat.status.has_left and not old_seat.status.has_left
                )
        self.bot.coverage.update(event for event, occurred in events.items() if occurred)
        self.bot.coverage["moves"] += len(change.moves)
        if table.close_reason is CloseReason.EXPIRED and not old_table.close_reason:
            offline_people = [
                p for p in table.people if not self.bot.platforms[p.user.platform].is_up
            ]
            self.bot.check_invariant(
                not offline_people, "a table expired during its players' outage"
            )

    def mark_channel_removed(self, channel):
        """Record that the bot was removed from `channel`, which permits its tables to close."""
        for entry in self.entries.values():
            table_channel = entry.table.location.channel
            entry.is_chat_removed |= (
                bool(table_channel) and table_channel.channel_id == channel.channel_id
            )

    def check_state_committed(self, state):
        """Check that the cached `state`, from which screens are rendered, has been committed."""
        entry, game = self.entries.get(state.table.id), state.game
        is_committed = entry and entry.table.version >= state.table.version
        if is_committed and game:
            positions = entry.positions[game.step : game.step + 1]
            is_committed = positions and (positions[0].hands, positions[0].log) == (
                game.hands,
                game.log,
            )
        self.bot.check_invariant(is_committed, "the cached table state was never committed")

    def contains_live_seed(self, text):
        live_entries = (
            e for e in self.entries.values() if e.seed and e.table.stage is not Stage.OVER
        )
        return any(
            entry.seed in text for entry in live_entries if not entry.table.settings.is_lesson
        )

    def check_screen(self, screen, allowed_cards=frozenset()):
        """Check that `screen` names only cards recently visible to its recipient at their table."""
        try:
            assert_within_limits(screen)
        except AssertionError:
            self.bot.check_invariant(False, f"a screen exceeds the platform limits: {screen}")
        button_texts = (f"{button.label}\n{button.data}" for button in list_buttons(screen))
        all_lines = (*screen.text.splitlines(), *screen.caption)
        lines = (line for line in all_lines if _WILD_CARD_HELP_TEXT not in line)
        text = "\n".join((*lines, *button_texts))
        file = screen.file.content.decode() if screen.file else ""
        self.bot.check_invariant(
            not self.contains_live_seed(text + file), f"a live seed was shown:\n{text}"
        )
        named_cards = (
            leak_checks.find_cards(text).union(iter_picture_cards(screen.picture)) - allowed_cards
        )
        if not named_cards:
            return
        self.bot.coverage["screens with cards"] += 1
        table_entry = self.entries.get(get_table_id(screen))
        for entry in [table_entry] if table_entry else reversed(self.entries.values()):
            if screen.address in entry.users:
                seat = entry.users.index(screen.address)
            elif isinstance(screen.address, Channel):
                seat = None
            else:
                continue
            if any(
                named_cards <= leak_checks.get_visible_cards(game, seat)
                for game in reversed(entry.positions[-12:])
            ):
                return
        self.bot.check_invariant(
            False, f"{screen.address} was shown a hidden card among {named_cards}:\n{text}"
        )
