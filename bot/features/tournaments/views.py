"""Builds a tournament's views: sign-up, standings, podium and each entrant's status."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

from bot.commands.callback_data import BOARD_SOURCE, CallbackData
from bot.commands.message_builder import MessageBuilder, split_into_rows
from bot.core import BoldLine, Button, ButtonStyle
from bot.core.screen import MAX_BUTTON_ROWS, MAX_BUTTONS_PER_ROW, append_advice
from bot.core.text import get_utf16_length
from bot.features.tables.models import Seat, Stage, Table
from bot.features.tables.views import screens
from bot.features.tables.views.names import get_seat_names
from bot.features.tournaments import scoring
from bot.features.tournaments.models import MIN_ENTRANTS, Entrant, Tournament, TournamentStanding
from bot.features.users.display_names import MAX_TITLE_LENGTH, format_picture_label, sanitize_name
from bot.features.users.turn_settings import format_turn_limit
from bot.games import GAME_DEFINITIONS
from bot.i18n import Translator
from bot.rendering.podium import MAX_PODIUM_STEPS, PodiumPicture, PodiumStep

CALLBACK_ACTION = "entry"  # shared by all tournament buttons, which differ in `text`
_MAX_STANDINGS_LINES, _MAX_PODIUM_LINES = 24, 8
_MAX_NAME_LIST_LENGTH = 900  # leaves space for Discord's escape characters
_MEDALS = {1: "🥇", 2: "🥈", 3: "🥉"}


@dataclass(frozen=True, slots=True)
class StandingsRow:
    person_id: int
    rank: str  # empty until a game has finished
    medal: str  # empty unless the tournament ended with a champion
    name: str
    points: str
    game_count: str
    status: str  # empty while the entrant waits for a table
    table_id: str  # empty unless the entrant is playing


@dataclass(frozen=True, slots=True)
class StandingsView:
    progress: str
    rows: Sequence[StandingsRow]


def build_standings_view(
    tournament: Tournament,
    standings: Sequence[TournamentStanding],
    now: float,
    translate: Translator,
) -> StandingsView:
    names, has_results = _get_display_names(tournament, translate), tournament.has_results
    entrants = {entrant.person.id: entrant for entrant in tournament.entrants}
    is_over = tournament.stage is Stage.OVER
    medals = _MEDALS if is_over and scoring.list_champions(standings) else {}

    def build_row(standing: TournamentStanding) -> StandingsRow:
        entrant, status = entrants[standing.person_id], ""
        pairing = tournament.find_active_pairing(entrant)
        if entrant.has_left:
            # Translators: beside the name of someone who has left a tournament.
            status = translate("gone")
        elif pairing:
            status = translate("table {n}", n=pairing.table_number)
        elif entrant.is_sitting_out:
            status = translate("resting")
        return StandingsRow(
            person_id=standing.person_id,
            rank=translate.format_number(standing.rank) if has_results else "",
            medal=medals.get(standing.rank, ""),
            name=names[standing.person_id],
            points=_format_signed(standing.points, translate),
            game_count=translate.format_number(standing.game_count),
            status="" if is_over else status,
            table_id=pairing.table_id if pairing else "",
        )

    return StandingsView(format_progress(tournament, now, translate), [*map(build_row, standings)])


def format_title(tournament: Tournament, translate: Translator) -> str:
    return translate(
        "{game} tournament", game=translate(GAME_DEFINITIONS[tournament.game_type].title)
    )


def format_full_title(tournament: Tournament, translate: Translator) -> str:
    """Format the title with the group's name, for messages outside that group."""
    group_title = sanitize_name(tournament.location.title, MAX_TITLE_LENGTH)
    return " · ".join(
        filter(
            None, [f"🏆 {format_title(tournament, translate)}", translate.isolate_text(group_title)]
        )
    )


def _get_display_names(tournament: Tournament, translate: Translator) -> dict[int, str]:
    """Return a unique display name for each person id."""
    seats = [Seat(e.person, nickname=e.nickname) for e in tournament.entrants]
    person_ids = (e.person.id for e in tournament.entrants)
    return dict(zip(person_ids, get_seat_names(seats, translate), strict=True))


def _format_signed(points: int, translate: Translator) -> str:
    return ("−" if points < 0 else "+" if points else "") + translate.format_number(abs(points))


def _build_callback(tournament: Tournament, text: str, source: str = "") -> CallbackData:
    return CallbackData(CALLBACK_ACTION, tournament.id, text, source)


def _build_watch_row(tournament: Tournament, translate: Translator, site: str) -> list[Button]:
    url = f"{site}/#watch={tournament.id}"
    return [Button(translate("👁 Live standings"), url=url)] if site else []


# Group messages


def build_standings_message(
    tournament: Tournament, standings: Sequence[TournamentStanding], now: float, site: str = ""
) -> MessageBuilder:
    translate = Translator(tournament.settings.language)
    message = MessageBuilder(
        translate,
        f"🏆 {format_title(tournament, translate)}",
        should_notify=tournament.stage is Stage.LOBBY,
    )
    names = _get_display_names(tournament, translate)
    if tournament.stage is Stage.LOBBY:
        message.lines = _format_sign_up(tournament, names, translate)
    else:
        view = build_standings_view(tournament, standings, now, translate)
        message.lines = [BoldLine(view.progress), *_format_standings(view.rows, translate)]
    if tournament.stage is not Stage.OVER:
        unreachable_names = [
            names[e.person.id]
            for e in tournament.entrants
            if e.is_unreachable and not e.is_sitting_out
        ]
        if unreachable_names:
            name_list = _format_name_list(unreachable_names, translate, _MAX_NAME_LIST_LENGTH // 6)
            message.lines.append(
                translate("{names}: tap Join, then Start, to get your cards.", names=name_list)
            )
        message.rows = _build_buttons(tournament, now, translate)
    if tournament.deadline:
        message.rows.append(_build_watch_row(tournament, translate, site))
    return message


def format_progress(tournament: Tournament, now: float, translate: Translator) -> str:
    if tournament.stage is Stage.LOBBY:
        return translate("The sign-up is open.")
    if tournament.is_dealing(now):
        return translate("⏱ {n} min left", n=ceil((tournament.deadline - now) / 60 - 0.001) or 1)
    if tournament.stage is Stage.PLAYING:
        return translate("⏱ No more deals. The last games are finishing.")
    if tournament.has_results:
        return translate("Final standings")
    return append_advice(
        translate("It ended with no game played."), translate("Open a new one with /tournament.")
    )


def _format_sign_up(
    tournament: Tournament, names: Mapping[int, str], translate: Translator
) -> list[str]:
    settings = tournament.settings
    signed_up = translate("Signed up: {n}", n=len(names))
    return [
        BoldLine(signed_up),
        _format_name_list(names.values(), translate, _MAX_NAME_LIST_LENGTH),
        "",
        translate(
            "For {n} min I deal you into new tables as you come free. Come late, rest or leave as"
            " you like.",
            n=tournament.duration_minutes,
        ),
        translate(
            "You gain points for each player you beat, and lose them for each who beats you."
        ),
        *GAME_DEFINITIONS[tournament.game_type].lobby_rules.describe_rules(
            settings.rules, translate
        ),
        format_turn_limit(settings.turn_settings, translate),
        "",
        translate("Tap Join. Once there are {n}, any of you can tap Deal.", n=MIN_ENTRANTS),
    ]


def _format_name_list(names: Iterable[str], translate: Translator, max_length: int) -> str:
    all_names = list(names)
    included = all_names[:]
    while get_utf16_length(translate.join_items(included)) > max_length:
        included.pop()
    omitted_count = len(all_names) - len(included)
    return (
        f"{translate.join_items(included)} {translate('and {n} more', n=omitted_count)}"
        if omitted_count
        else translate.join_items(included)
    )


def _format_standings(rows: Sequence[StandingsRow], translate: Translator) -> list[str]:
    lines = []
    for row in rows[:_MAX_STANDINGS_LINES]:
        name, points = translate.isolate_text(row.name), translate.isolate_text(row.points)
        parts = [f"{row.rank}. {name}", points] if row.rank else [name]
        lines.append(" · ".join(filter(None, [*parts, row.status])))
    if len(rows) > _MAX_STANDINGS_LINES:
        lines.append(translate("and {n} more", n=len(rows) - _MAX_STANDINGS_LINES))
    return lines


def _build_buttons(
    tournament: Tournament, now: float, translate: Translator
) -> list[Sequence[Button]]:
    def build_button(text: str, label: str, style: ButtonStyle = ButtonStyle.PLAIN) -> Button:
        return _build_callback(tournament, text, BOARD_SOURCE).build_button(label, style)

    join = build_button("join", translate("Join"), ButtonStyle.GREEN)
    # Translators: a button that ends a tournament early, three to a row: 10 characters at most.
    stop = build_button("stop", translate("End it"))
    if tournament.stage is Stage.LOBBY:
        return [
            [join, build_button("deal", translate("Deal"), ButtonStyle.BLUE)],
            [build_button("leave", translate("Leave")), stop],
        ]
    personal_buttons = [
        build_button("hand", translate("My hand"), ButtonStyle.BLUE),
        build_button("place", translate("My place")),
    ]
    if not tournament.is_dealing(now):
        return [personal_buttons]
    # Translators: a button, to sit out a tournament's next deals: 10 characters at most.
    sit_out = build_button("rest", translate("Rest"))
    return [[join, sit_out, build_button("go", translate("Leave"))], [*personal_buttons, stop]]


def build_leave_prompt(tournament: Tournament, translate: Translator) -> MessageBuilder:
    line = translate("If you leave now, you come last in this game. To stop after it, tap Rest.")
    sit_out = _build_callback(tournament, "rest").build_button(translate("Rest"))
    leave = _build_callback(tournament, "leave").build_button(
        translate("Leave, and lose"), ButtonStyle.RED
    )
    return MessageBuilder(translate, lines=[line], rows=[[sit_out], [leave]])


def build_stop_prompt(tournament: Tournament, translate: Translator) -> MessageBuilder:
    if tournament.stage is Stage.LOBBY:
        line = translate("Call the tournament off?")
    else:
        line = translate(
            "End the tournament early? The games in play are finished first, and count."
        )
    confirm = _build_callback(tournament, "end").build_button(
        translate("End the tournament"), ButtonStyle.RED
    )
    return MessageBuilder(translate, lines=[line], rows=[[confirm]])


def build_target_prompt(
    tournaments: Sequence[Tournament],
    tables: Sequence[Table],
    command: str,
    in_group: bool,
    translate: Translator,
) -> MessageBuilder:
    """Ask which of `tournaments` and `tables` an ambiguous `command` targets."""
    format_table = screens.format_board_title if in_group else screens.format_title
    choices = [
        (
            f"🏆 {format_title(t, translate)}" if in_group else format_full_title(t, translate),
            _build_callback(t, command),
        )
        for t in tournaments
    ]
    choices += [
        (format_table(table, translate), CallbackData(command, table.id)) for table in tables
    ]
    message, buttons = MessageBuilder(translate, lines=[translate("Which game do you mean?")]), []
    for number, (label, callback) in enumerate(choices[: MAX_BUTTONS_PER_ROW * MAX_BUTTON_ROWS], 1):
        message.lines.append(f"{translate.format_number(number)}. {label}")
        buttons.append(callback.build_button(translate.format_number(number)))
    message.rows = split_into_rows(buttons, MAX_BUTTONS_PER_ROW)
    return message


def build_podium_message(
    tournament: Tournament, standings: Sequence[TournamentStanding], champion_ids: Sequence[int]
) -> MessageBuilder:
    translate = Translator(tournament.settings.language)
    names, medalists = (
        _get_display_names(tournament, translate),
        [row for row in standings if row.rank in _MEDALS],
    )
    winners = _format_name_list(
        (names[person_id] for person_id in champion_ids), translate, _MAX_NAME_LIST_LENGTH // 4
    )
    if not champion_ids:
        verdict = translate("Everyone is level, so nobody takes the title.")
    elif len(champion_ids) == 1:
        verdict = translate("{name} wins the tournament!", name=names[champion_ids[0]])
    else:
        verdict = translate("{names} share the title!", names=winners)
    message = MessageBuilder(
        translate,
        f"🏆 {format_title(tournament, translate)}",
        [BoldLine(verdict)],
        should_notify=True,
    )
    for row in medalists[:_MAX_PODIUM_LINES]:
        name, points = (
            translate.isolate_text(names[row.person_id]),
            translate.isolate_text(_format_signed(row.points, translate)),
        )
        games_text = translate.pluralize("{n} game", "{n} games", row.game_count)
        message.lines.append(f"{_MEDALS[row.rank]} {name} · {points} · {games_text}")
    if len(medalists) > _MAX_PODIUM_LINES:
        message.lines.append(translate("and {n} more", n=len(medalists) - _MAX_PODIUM_LINES))
    if len({row.points for row in medalists}) < len({row.rank for row in medalists}):
        message.lines.append(
            translate("Ties go by the games between those players, then by first places.")
        )
    game_count = sum(bool(pairing.finish_positions) for pairing in tournament.pairings)
    players_text = translate.pluralize("{n} player", "{n} players", len(standings))
    message.lines.append(
        totals := translate.join_items(
            [players_text, translate.pluralize("{n} game", "{n} games", game_count)]
        )
    )
    if champion_ids and not tournament.settings.is_text_only:
        numbers = {person_id: number for number, person_id in enumerate(names, 1)}
        steps = tuple(
            PodiumStep(
                row.rank,
                translate.format_number(row.rank),
                format_picture_label(names[row.person_id], numbers[row.person_id], translate),
                _format_signed(row.points, translate),
            )
            for row in medalists[:MAX_PODIUM_STEPS]
        )
        message.picture = PodiumPicture(
            format_title(tournament, translate), steps, totals, translate.is_rtl
        )
    return message


# Messages for one entrant


def format_rank(standing: TournamentStanding, player_count: int, translate: Translator) -> str:
    return translate(
        "Your place: {rank} of {n}. Points: {points}.",
        rank=standing.rank,
        n=player_count,
        points=_format_signed(standing.points, translate),
    )


def format_status(
    tournament: Tournament, entrant: Entrant, now: float, translate: Translator
) -> str:
    """Describe the current status of `entrant`, and what happens next."""
    if tournament.stage is Stage.LOBBY:
        return translate("You are signed up. I will tell you when your table is dealt.")
    if tournament.stage is Stage.OVER:
        return translate("The tournament is over.")
    if entrant.has_left:
        return translate("You have left the tournament. Your points stay.")
    if pairing := tournament.find_active_pairing(entrant):
        if entrant.is_sitting_out:
            return translate(
                "You are playing at table {n}, and will rest after it.", n=pairing.table_number
            )
        return translate("You are playing at table {n}.", n=pairing.table_number)
    if not tournament.is_dealing(now):
        return format_progress(tournament, now, translate)
    if entrant.is_sitting_out:
        return translate("You are resting. Tap Join to be dealt in again.")
    if pairing := tournament.pairing_by_person.get(entrant.person.id):
        return translate(
            "You left table {n}, so you are dealt in after its game.", n=pairing.table_number
        )
    return translate("You are waiting for a table. I will tell you when it is dealt.")


def build_status_message(
    tournament: Tournament,
    entrant: Entrant,
    standings: Sequence[TournamentStanding],
    last_points: int | None,
    now: float,
    translate: Translator,
    site: str = "",
) -> MessageBuilder:
    """Build the private status message. `last_points` is None if the last game did not count.

    Until the tournament ends, it shows the rank as of that game, so that other results cause no
    edit.
    """
    message = MessageBuilder(
        translate, format_full_title(tournament, translate), link=tournament.location.url
    )
    is_over = tournament.stage is Stage.OVER
    standing = next((row for row in standings if row.person_id == entrant.person.id), None)
    if standing and entrant.rank:
        message.should_notify = True
        if last_points is None:
            message.lines.append(translate("Your last game did not count."))
        else:
            message.lines.append(
                translate(
                    "Your last game: {points}.", points=_format_signed(last_points, translate)
                )
            )
        rank_args = (
            (standing, len(standings))
            if is_over
            else (replace(standing, rank=entrant.rank), entrant.ranked_count)
        )
        message.lines.append(BoldLine(format_rank(*rank_args, translate)))
    message.lines.append(format_status(tournament, entrant, now, translate))
    message.rows = [build_entrant_buttons(tournament, entrant, now, translate)]
    if tournament.is_dealing(now):
        message.rows[0] = [
            *message.rows[0],
            _build_callback(tournament, "place").build_button(translate("My place")),
        ]
    if tournament.deadline:
        message.rows.append(_build_watch_row(tournament, translate, site))
    return message


def build_entrant_buttons(
    tournament: Tournament, entrant: Entrant, now: float, translate: Translator
) -> list[Button]:
    if tournament.stage is Stage.LOBBY:
        return [_build_callback(tournament, "leave").build_button(translate("Leave"))]
    if not tournament.is_dealing(now):
        return []
    if entrant.is_sitting_out:
        return [
            _build_callback(tournament, "join").build_button(translate("Join"), ButtonStyle.GREEN)
        ]
    return [_build_callback(tournament, "rest").build_button(translate("Rest"))]


def build_mention_message(tournament: Tournament, entrant: Entrant, points: int) -> MessageBuilder:
    """Build a group message that mentions an entrant whose private chat is closed."""
    translate = Translator(tournament.settings.language)
    message, person_id = MessageBuilder(translate), entrant.person.id
    if pairing := tournament.find_active_pairing(entrant):
        line, message.should_notify = (
            translate("Your cards are dealt at table {n}. Tap My hand.", n=pairing.table_number),
            True,
        )
        message.rows = [
            [
                _build_callback(tournament, "hand").build_button(
                    translate("My hand"), ButtonStyle.BLUE
                )
            ]
        ]
    else:
        line = format_rank(
            TournamentStanding(entrant.rank, person_id, points, 0, 0),
            entrant.ranked_count,
            translate,
        )
    name = _get_display_names(tournament, translate)[person_id]
    message.lines = [f"{translate.isolate_text(message.mark_span(name, entrant.user))} {line}"]
    return message
