"""A tournament's live standings in the web client, and navigation to and from its tables."""

from bot.adapters.web import scene
from bot.adapters.web.authentication import WebClient
from bot.adapters.web.scene import Json
from bot.adapters.web.screens import SHOW_ACTION, build_standings_button
from bot.commands.callback_data import CallbackData
from bot.commands.services import Services
from bot.core import ButtonStyle
from bot.features.tables.cache import TableCache
from bot.features.tables.models import Table
from bot.features.tables.state import TableState
from bot.features.tournaments import views
from bot.features.tournaments.cache import TournamentCache
from bot.features.tournaments.models import Tournament
from bot.i18n import Translator


def build_standings_scene(tournament: Tournament, client: WebClient, services: Services) -> Json:
    """Build the standings part of a scene. Each row's token opens that player's table."""
    translate, now = Translator(client.language), services.clock.now()
    user_entrant = tournament.find_entrant(client.user) if client.user else None
    standings = services[TournamentCache].get_standings(tournament.id)
    view = views.build_standings_view(tournament, standings, now, translate)
    lines, button_rows = [(view.progress, "strong")], []
    if user_entrant:
        lines.append((views.format_status(tournament, user_entrant, now, translate), ""))
        if table := _find_user_table(tournament.id, client, services):
            callback = _build_show_callback(table.id, tournament.id)
            button_rows.append([callback.build_button(translate("My hand"), ButtonStyle.BLUE)])
        button_rows.append(views.build_entrant_buttons(tournament, user_entrant, now, translate))
    elif tournament.active_pairings:
        lines.append((translate("Tap a table to watch it."), ""))
    rows = [
        {
            "rank": row.rank,
            "medal": row.medal,
            "name": row.name,
            "points": row.points,
            "games": row.game_count,
            "doing": row.status,
            "token": row.table_id and str(_build_show_callback(row.table_id, tournament.id)),
            "own": bool(user_entrant and user_entrant.person.id == row.person_id),
        }
        for row in view.rows
    ]
    screen = {
        "title": "",
        "lines": [
            scene.serialize_view_line(*line, translate, client.hides_advice) for line in lines
        ],
        "rows": scene.serialize_rows(button_rows),
    }
    headings = [translate("Player"), translate("Points"), translate("Games")]
    return {
        "title": views.format_full_title(tournament, translate),
        "screen": screen,
        "standings": {"headings": headings, "rows": rows},
    }


def _build_show_callback(table_id: str, tournament_id: str) -> CallbackData:
    """Build a callback that opens `table_id`, or the standings if that table has closed."""
    return CallbackData(SHOW_ACTION, table_id, tournament_id)


def add_standings_button(table_scene: Json, table: Table, translate: Translator) -> None:
    """Add a standings button to `table_scene`, except among an active player's game buttons."""
    back_button = scene.serialize_button(
        build_standings_button(table.location.tournament_id, translate)
    )
    if "screen" in table_scene:
        table_scene["screen"]["rows"].insert(0, [back_button])
    elif table_scene["game"]["you"] is None:
        table_scene["game"]["buttons"].append(back_button)


def take_redirect_series(
    client: WebClient, viewed_state: TableState | None, services: Services
) -> str:
    """Return the series id of a new tournament table for `client` to open, or "".

    Each table is returned only once.
    """
    tournament_id = viewed_state.table.location.tournament_id if viewed_state else client.series_id
    table = _find_user_table(tournament_id, client, services) if tournament_id else None
    if not table or table.id == client.redirected_table_id:
        return ""
    client.redirected_table_id = table.id
    return "" if table.series_id == client.series_id else table.series_id


def _find_user_table(tournament_id: str, client: WebClient, services: Services) -> Table | None:
    user_tables = (
        (state.table for state in services[TableCache].list_for_user(client.user))
        if client.user
        else ()
    )
    return next(
        (t for t in user_tables if t.location.tournament_id == tournament_id and not t.deal.seed),
        None,
    )
