"""Tracks which web clients view each table, and routes their hands to the web or the chat."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Protocol

from bot.adapters.web.authentication import WebClient
from bot.adapters.web.scene import Json
from bot.commands.services import Services
from bot.core import Timer, User
from bot.core.models import Route
from bot.core.tasks import TaskSet
from bot.features.tables.cache import TableCache
from bot.features.tables.limits import WEB_FALLBACK_SECONDS
from bot.features.tables.models import Stage, Table
from bot.features.tables.operations import routes
from bot.features.tables.state import TableState
from bot.features.tournaments.cache import TournamentCache
from bot.features.users.session_tokens import SessionTokens


class Subscriber(Protocol):
    client: WebClient
    is_visible: bool

    def on_table_changed(self, state: TableState) -> None: ...

    def mark_dirty(self) -> None: ...

    def schedule_session_check(self) -> None: ...

    def send_frame(self, frame: Json) -> None: ...


class SubscriptionRegistry:
    def __init__(self, services: Services, tasks: TaskSet) -> None:
        self._tables, self._clock, self._tasks = services[TableCache], services.clock, tasks
        self._keys_by_subscriber: dict[Subscriber, tuple[str, User | None]] = {}
        self._subscribers: defaultdict[Hashable, dict[Subscriber, None]] = defaultdict(dict)
        self._fallback_timers: dict[tuple[str, User], Timer] = {}
        self._revocation_listeners = services[SessionTokens].on_revoked
        self._tables.on_changed.append(self._on_table_changed)
        self._revocation_listeners.append(self._on_session_revoked)
        self._tournaments = services[TournamentCache]
        self._tournaments.on_changed.append(self._on_tournament_changed)

    def __len__(self) -> int:
        return len(self._keys_by_subscriber)

    def stop(self) -> None:
        self._tables.on_changed.remove(self._on_table_changed)
        self._revocation_listeners.remove(self._on_session_revoked)
        self._tournaments.on_changed.remove(self._on_tournament_changed)
        for timer in self._fallback_timers.values():
            timer.cancel()

    def list_subscribers(self, key: Hashable) -> list[Subscriber]:
        """Return the subscribers of `key`, which is a series id, a tournament id or a `User`."""
        return list(self._subscribers.get(key, ()))

    def add_subscriber(self, subscriber: Subscriber) -> None:
        """Index `subscriber` by its series and user. Call again whenever either one changes."""
        keys = subscriber.client.series_id, subscriber.client.user
        if self._keys_by_subscriber.get(subscriber) != keys:
            self.remove_subscriber(subscriber)
            self._keys_by_subscriber[subscriber] = keys
            for key in filter(None, keys):
                self._subscribers[key][subscriber] = None

    def remove_subscriber(self, subscriber: Subscriber) -> None:
        series_id, user = self._keys_by_subscriber.pop(subscriber, ("", None))
        for key in filter(None, (series_id, user)):
            del self._subscribers[key][subscriber]
            if not self._subscribers[key]:
                del self._subscribers[key]
        self.mark_hidden(series_id, user)

    def mark_visible(self, state: TableState, user: User) -> None:
        """Route the hand of `user` to the web client, until they use their hand in the chat."""
        if timer := self._fallback_timers.pop((state.table.series_id, user), None):
            timer.cancel()
        if (
            not state.table.close_reason
            and routes.set_route(state, 0.0, user, Route.WEB) is not state
        ):
            self._tasks.spawn(
                self._tables.apply_in_memory(state.table.id, routes.set_route, user, Route.WEB)
            )

    def mark_hidden(self, series_id: str, user: User | None) -> None:
        state = self._tables.find_by_series(series_id)
        if not state or not user or (series_id, user) in self._fallback_timers:
            return
        if not any(
            subscriber.is_visible and subscriber.client.series_id == series_id
            for subscriber in self.list_subscribers(user)
        ):
            self._tasks.spawn(
                self._tables.apply_in_memory(state.table.id, routes.extend_turn_for_fallback, user)
            )
            self._fallback_timers[series_id, user] = self._clock.call_at(
                self._clock.now() + WEB_FALLBACK_SECONDS,
                lambda: self._fall_back_to_chat(series_id, user),
            )

    def _fall_back_to_chat(self, series_id: str, user: User) -> None:
        del self._fallback_timers[series_id, user]
        if state := self._tables.find_by_series(series_id):
            self._tasks.spawn(
                self._tables.apply_in_memory(state.table.id, routes.close_web_route, user)
            )

    def _on_table_changed(self, table_id: str, needs_redraw: bool) -> None:
        if needs_redraw and (state := self._tables.by_id.get(table_id)):
            for subscriber in self.list_subscribers(state.table.series_id):
                subscriber.on_table_changed(state)
            if (
                state.table.version == 1
                or state.table.stage is Stage.OVER
                or state.table.close_reason
            ):
                self._refresh_home_screens(state.table)
            # A rematch inherits the web route, although the player may have just disconnected.
            if state.table.version == 1 and state.table.deal.first_table_id:
                web_seats = (s for s in state.table.seats if s.routing.route is Route.WEB)
                for seat in web_seats:
                    self.mark_hidden(state.table.series_id, seat.user)

    def _refresh_home_screens(self, table: Table) -> None:
        """Refresh the home screens of the players at `table`, which list unfinished tables."""
        for person in table.people:
            for subscriber in self.list_subscribers(person.user):
                if not subscriber.client.series_id:
                    subscriber.mark_dirty()

    def _on_tournament_changed(self, tournament_id: str) -> None:
        """Refresh the standings' viewers, and the entrants, who may have a new table to open."""
        tournament = self._tournaments.by_id.get(tournament_id)
        players = [entrant.user for entrant in tournament.entrants] if tournament else []
        for key in (tournament_id, *players):
            for subscriber in self.list_subscribers(key):
                subscriber.mark_dirty()

    def _on_session_revoked(self, user: User) -> None:
        for subscriber in self.list_subscribers(user):
            subscriber.schedule_session_check()
