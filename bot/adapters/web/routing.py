"""Selects a client's scene: standings, a table as player or spectator, or the home screen."""

from functools import lru_cache
from typing import Any

from bot.adapters.web import scene, screens, standings
from bot.adapters.web.authentication import WebClient
from bot.adapters.web.scene import Json
from bot.adapters.web.screens import ERROR_MESSAGES, Menu
from bot.commands.error_messages import format_error
from bot.commands.message_builder import MessageBuilder, skip_span
from bot.commands.services import Services
from bot.core import NULL_USER
from bot.core.screen import omit_advice
from bot.features.tables.cache import TableCache
from bot.features.tables.models import Stage
from bot.features.tables.state import TableState
from bot.features.tables.views import screens as table_messages
from bot.features.tournaments.cache import TournamentCache
from bot.i18n import Translator

_HERO_CARDS = ["card-Y7", "card-B5", "card-QH", "card-KS", "card-AD-trump"]


def build_scene(
    client: WebClient, state: TableState | None, services: Services, can_open_tables: bool
) -> Json:
    """Build the scene for `client`. `state` is the table being viewed, if any."""
    user = client.user
    seat_index = state.table.find_seat_index(user) if state and user else None
    translate = Translator(client.language)
    if tournament := services[TournamentCache].by_id.get(client.series_id):
        payload = standings.build_standings_scene(tournament, client, services)
        menu = Menu(translate, has_home_button=not client.is_series_scoped)
    elif state and seat_index is not None:
        translate = Translator(state.table.get_seat_language(state.table.seats[seat_index]))
        payload, menu = (
            _build_table_scene(state, seat_index, translate, services, client),
            Menu(translate).with_table(state.table),
        )
        menu = menu._replace(has_home_button=not client.is_series_scoped)
        if menu.has_home_button and (state.table.stage is Stage.OVER or state.table.close_reason):
            payload["screen"]["rows"] += scene.serialize_rows(
                [[screens.build_home_button(translate)]]
            )
    elif (
        state
        and state.table.location.channel
        and (client.is_series_scoped or state.table.location.tournament_id)
    ):
        payload, menu = (
            _build_table_scene(state, None, translate, services, client),
            Menu(translate),
        )
    else:
        payload = _build_home_scene(client, state, translate, services, can_open_tables)
        menu = Menu(translate, has_erase_button=bool(user) and client.is_guest)
    if state and state.table.location.tournament_id:
        standings.add_standings_button(payload, state.table, translate)
    common_fields = {"type": "scene", "series": client.series_id, "menu": _serialize_menu(menu)}
    return common_fields | build_language_fields(translate) | payload


def build_language_fields(translate: Translator) -> Json:
    return {"language": translate.language, "direction": "rtl" if translate.is_rtl else "ltr"}


@lru_cache(maxsize=4096)
def _serialize_menu(menu: Menu) -> list[list[Json]]:
    return scene.serialize_rows(menu.build_rows())


def _build_table_scene(
    state: TableState,
    seat_index: int | None,
    translate: Translator,
    services: Services,
    client: WebClient,
) -> Json:
    """Build the table scene for `seat_index`, or for a spectator if it is None."""
    table, view = state.table, state.get_view(seat_index) if state.game else None
    payload: Json = {"title": table_messages.format_title(table, translate)}
    is_over = table.stage is Stage.OVER
    if view and (is_over or not table.close_reason):
        payload["game"] = scene.serialize_game(
            table, view, translate, services.clock.now(), state.get_auto_move(seat_index)
        )
    person = None if seat_index is None else table.seats[seat_index].person
    is_host = bool(person and person.id == table.host_id)
    inactive_view = table_messages.build_inactive_view(
        table, view, translate, "", skip_span, is_host
    )
    if not inactive_view:
        return payload
    screen = scene.serialize_inactive_view(inactive_view, translate, client.hides_advice)
    title = payload["title"]
    if seat_index is None:
        title, screen["rows"] = table_messages.format_short_title(table, translate), []
    payload["screen"] = {"title": translate.format_line(title), **screen}
    if (
        seat_index is not None
        and table.enrollment.invite_code
        and services.config.guest_policy != "nobody"
    ):
        payload["invitation"] = f"{services.config.web.url}/#join={table.enrollment.invite_code}"
    return payload


def _build_home_scene(
    client: WebClient,
    state: TableState | None,
    translate: Translator,
    services: Services,
    can_open_tables: bool,
) -> Json:
    tables, user = services[TableCache], client.user
    if client.is_series_scoped:
        line = format_error(ERROR_MESSAGES["closed"], translate)
        lines = [omit_advice(line) if client.hides_advice else line]
        return _build_message_scene(MessageBuilder(translate, lines=lines))
    if invited_state := tables.find_by_invite_code(client.invitation_code):
        message = screens.build_invitation_message(invited_state.table, translate)
    else:
        user_tables = (
            [
                s.table
                for s in tables.list_for_user(user)
                if s.table.find_seat_index(user) is not None
            ]
            if user
            else []
        )
        active_tables = [t for t in user_tables if t.stage is not Stage.OVER]
        tournaments = (
            t for t in services[TournamentCache].by_id.values() if t.stage is not Stage.OVER
        )
        tournament_ids = [t.id for t in tournaments if user and t.find_entrant(user)]
        message = screens.build_home_message(
            active_tables, tournament_ids, can_open_tables, translate
        )
    if (
        state
        and user
        and any(seat.belongs_to(user) for seat in state.table.enrollment.removed_seats)
    ):
        message.lines.insert(0, format_error(ERROR_MESSAGES["kicked"], translate))
    needs_name = client.is_guest and (invited_state or can_open_tables)
    return (
        _build_message_scene(message)
        | {"start": True, "hero": _HERO_CARDS}
        | ({"name": client.name} if needs_name else {})
    )


def _build_message_scene(message: MessageBuilder) -> Json:
    return {"title": "", "screen": scene.serialize_screen(message.build_private(NULL_USER))}


def collect_tokens(payload: Json) -> set[str]:
    """Return the action tokens in a scene or reply, which the client may send back."""
    game, screen = payload.get("game", {}), payload.get("screen", {})
    rows: list[list[Any]] = [*payload.get("menu", ()), *screen.get("rows", ())]
    rows += [game.get("offers", ()), game.get("buttons", ())]
    rows.append(payload.get("standings", {}).get("rows", ()))
    return {item["token"] for row in rows for item in row}
