"""A log of the screens that a table sent to each chat, verified against the database."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import engine
from bot.core import User
from bot.features.tables.models import Table
from bot.features.tables.repository import StoredTable
from bot.features.tables.views.names import build_roster
from bot.features.tables.views.panel import list_recent_events
from bot.games import GAME_DEFINITIONS
from bot.i18n import Translator

# Matches the icons after a name, such as the fool's cap, which may have moved to another player
# since the screen was sent.
_NAME_ICON_PATTERN = re.compile(r"( [^\w\s·])+(?= ·)")


@dataclass
class ObservedScreen:
    received_at: float
    text: str
    step: int = -1  # The game step shown; -1 until verified.
    pressed_at: float | None = None  # When a move was sent from this screen.


class LatencySample(NamedTuple):
    step: int  # The move number.
    pressed_at: float
    recipient: str  # "next" (the next player's hand), "board" or "other".
    seconds: float  # Infinite if the move was never shown.


class ScreenLog:
    def __init__(self, table_id: str) -> None:
        self.table_id = table_id
        self.screens_by_chat: defaultdict[int, list[ObservedScreen]] = defaultdict(list)
        self.positions: list[engine.Game] = []
        self.seats_by_chat: dict[int, int | None] = {}  # None for the group chat.
        self._moves: list[str] = []
        self._events_by_seat: defaultdict[int | None, list[str]] = defaultdict(list)

    def verify_screens(self, saved: StoredTable | None, cutoff_at: float = float("inf")) -> int:
        """Assert that each chat received positions of the stored game, in order.

        Only screens received by `cutoff_at` are checked. Return the number of newly verified
        screens.
        """
        if not self.screens_by_chat:
            return 0
        assert saved and saved.record, (
            f"table {self.table_id} sent screens but has no stored record"
        )
        self._replay_record(saved.record)
        verified_count = 0
        for chat_id, screens in self.screens_by_chat.items():
            seat = self.seats_by_chat.setdefault(
                chat_id, saved.table.find_seat_index(User("telegram", str(chat_id)))
            )
            step = 0
            for screen in screens:
                if screen.step < 0 and screen.received_at <= cutoff_at:
                    screen.step = next(
                        self._iter_matching_steps(saved.table, seat, screen.text, step), -1
                    )
                    assert screen.step >= 0, (
                        f"table {self.table_id} showed a position that its record lacks"
                        f" from move {step} on:\n{screen.text}"
                    )
                    verified_count += 1
                step = max(step, screen.step)
        return verified_count

    def iter_latencies(self) -> Iterator[LatencySample]:
        """Yield the latency of each verified move to each chat."""
        pressed_at_by_step: dict[int, float] = {}
        for screens in self.screens_by_chat.values():
            for screen in screens:
                if screen.pressed_at and screen.step >= 0:
                    pressed_at_by_step.setdefault(screen.step + 1, screen.pressed_at)
        for step, pressed_at in pressed_at_by_step.items():
            if step >= len(self.positions) - bool(self.positions[-1].result):
                continue  # A game's last move has no next player.
            for chat_id, seat in self.seats_by_chat.items():
                arrival_times = (
                    s.received_at
                    for s in self.screens_by_chat[chat_id]
                    if s.step >= step or s.step < 0
                )
                is_next_player = seat in self.positions[step].waiting_on
                recipient = "board" if seat is None else "next" if is_next_player else "other"
                yield LatencySample(
                    step, pressed_at, recipient, next(arrival_times, float("inf")) - pressed_at
                )

    def _replay_record(self, record: dict) -> None:
        moves = list(record["moves"])
        assert moves[: len(self._moves)] == self._moves, f"table {self.table_id} lost stored moves"
        self.positions = self.positions or [engine.replay({**record, "moves": []})]
        for line in moves[len(self._moves) :]:
            seat, _, move = line.partition(" ")
            self.positions.append(self.positions[-1].play(int(seat), move))
        self._moves = moves

    def _iter_matching_steps(
        self, table: Table, seat: int | None, text: str, first_step: int
    ) -> Iterator[int]:
        """Yield each step whose counts, roles and cards, or newest event, match `text`."""
        definition, players = GAME_DEFINITIONS[table.game_type], build_roster(table, Translator())
        lines, events = (
            _NAME_ICON_PATTERN.sub("", text).splitlines(),
            self._list_event_lines(table, seat),
        )
        # A caption may also contain an older event above the newest one.
        screen_lines, newest_event = (
            set(lines),
            next((line for line in lines[::-1] if line in events), None),
        )
        for game in self.positions[first_step:]:
            panel = definition.presenter.build_panel(game.view(seat), players)
            if game.result:
                is_match = panel.prompt in text
            elif panel.seat_lines[0] in text:
                is_match = all(
                    _NAME_ICON_PATTERN.sub("", panel_line) in screen_lines
                    for panel_line in (*panel.seat_lines, *panel.card_lines)
                )
            else:  # A caption omits the seats and cards, which are in the picture.
                is_match = newest_event == events[game.step]
            if is_match:
                yield game.step

    def _list_event_lines(self, table: Table, seat: int | None) -> list[str]:
        """Return the text of each position's newest event, as `seat` sees it."""
        events, players = self._events_by_seat[seat], build_roster(table, Translator())
        for game in self.positions[len(events) :]:
            view = game.view(seat)
            panel = GAME_DEFINITIONS[table.game_type].presenter.build_panel(view, players)
            events.append(
                _NAME_ICON_PATTERN.sub(
                    "", list_recent_events(panel, table, view, players, game.step)[-1]
                )
            )
        return events
