"""Builds the lobby: the players, the rules and the buttons that change them."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from bot.commands.callback_data import BOARD_SOURCE, CallbackData
from bot.commands.message_builder import MessageBuilder, SpanMarker, split_into_rows
from bot.core import Button, ButtonStyle
from bot.core.screen import append_advice
from bot.features.tables.models import Seat, Table
from bot.features.tables.views.names import format_mentions, get_seat_names
from bot.features.tables.views.waitlist import build_waitlist_buttons, format_waitlist
from bot.features.users.turn_settings import (
    build_language_buttons,
    build_loser_button,
    build_turn_buttons,
    format_time_limit,
    format_turn_settings,
)
from bot.games import GAME_DEFINITIONS
from bot.games.definition import (
    AnyGameDefinition,
    RuleOption,
    apply_default_rules,
    can_seat_players,
)
from bot.games.keyboard_layout import get_display_width
from bot.i18n import LANGUAGES, N_, Translator

SUBMENUS = ("", "rules", "house", "seats", "language")
LEVEL_NAMES = {
    # Translators: a computer's level; with a robot sign before it, three fit in a row of buttons.
    "easy": N_("Easy"),
    # Translators: a computer's level; with a robot sign before it, three fit in a row of buttons.
    "normal": N_("Normal"),
    # Translators: a computer's level; with a robot sign before it, three fit in a row of buttons.
    "hard": N_("Hard"),
}


@dataclass(frozen=True, slots=True)
class LobbyView:
    lines: Sequence[str]  # the seats, the rules and the expiry time
    prompt: str  # what the table is waiting for
    rows: Sequence[Sequence[Button]]


class LobbyViewBuilder:
    def __init__(
        self, table: Table, translate: Translator, source: str, mark_span: SpanMarker
    ) -> None:
        self.table, self.translate, self.source = table, translate, source
        self.definition: AnyGameDefinition = GAME_DEFINITIONS[table.game_type]
        self.rules = apply_default_rules(self.definition, table.settings.rules)
        self.player_counts = self.definition.lobby_rules.get_player_counts(table.settings.rules)
        self.sides = self.definition.lobby_rules.get_team_indexes(
            table.settings.rules, self.player_counts[-1]
        )
        self.has_teams = len(set(self.sides)) < len(self.sides)
        self.names = get_seat_names(table.seats, translate)
        self._mark_span = mark_span

    def build_view(self, allow_submenus: bool) -> LobbyView:
        """Build the lobby. Unless `allow_submenus`, ignore the host's open submenu."""
        menu_builders = {
            "rules": self._build_rules_menu,
            "house": self._build_house_rules_menu,
            "seats": self._build_seats_menu,
            "language": self._build_language_menu,
        }
        submenu = self.table.submenu if allow_submenus else ""
        rows = menu_builders.get(submenu, self._build_main_menu)()
        return LobbyView(self._format_lines(), self._format_prompt(), rows)

    def _format_lines(self) -> list[str]:
        table, translate = self.table, self.translate
        lines = [self._format_seat(seat_index, seat) for seat_index, seat in enumerate(table.seats)]
        if free_seat_count := self.player_counts[-1] - len(table.seats):
            lines.append(translate.pluralize("{n} free seat", "{n} free seats", free_seat_count))
        lines += [
            *format_waitlist(table, translate),
            "",
            *self.definition.lobby_rules.describe_rules(table.settings.rules, translate),
        ]
        lines += [
            *format_turn_settings(
                table.settings.turn_settings, bool(self.definition.call_move), translate
            ),
            "",
        ]
        idle_timeout_text = format_time_limit(
            round(table.expires_at - table.timestamps.active_at), translate
        )
        expiry_text = self._mark_span(idle_timeout_text, table.expires_at)
        # Translators: {when} is "within 30 min", which clients replace with "in 12 minutes".
        return [*lines, translate("Unless someone joins, it closes {when}.", when=expiry_text)]

    def _format_seat(self, seat_index: int, seat: Seat) -> str:
        translate = self.translate
        icon = "🤖" if not seat.person else "✅" if seat.routing.open_routes else "⏳"
        parts = [f"{icon} {translate.isolate_text(self.names[seat_index])}"]
        if not seat.person:
            parts.append(translate(LEVEL_NAMES[seat.difficulty]))
        elif seat.person.id == self.table.host_id:
            parts.append(translate("host"))
        if self.has_teams:
            parts.append(translate("team {n}", n=self.sides[seat_index] + 1))
        if seat.score.has_fool_cap:
            parts.append(translate("wears the fool's cap"))
        return " · ".join(parts)

    def _format_prompt(self) -> str:
        translate, seats = self.translate, self.table.seats
        unreachable = [
            pair for pair in zip(self.names, seats, strict=True) if pair[1].routing.is_unreachable
        ]
        if unreachable and all(seat.is_unrated for _, seat in unreachable):
            away_names = translate.join_items(name for name, _ in unreachable)
            return translate("Waiting for {names} to come back to the page.", names=away_names)
        if unreachable and all(seat.is_guest for _, seat in unreachable):
            guest_names = translate.join_items(name for name, _ in unreachable)
            advice = translate(
                "{names}: send me /hand, so that I can show you your cards.", names=guest_names
            )
            return append_advice("", advice)
        if unreachable_indexes := [
            seat_index for seat_index, seat in enumerate(seats) if seat.routing.is_unreachable
        ]:
            return translate(
                "{names}: tap Join, then Start, so that I can send you your cards.",
                names=format_mentions(self.table, unreachable_indexes, translate, self._mark_span),
            )
        if len(seats) in self.player_counts:
            return translate("Tap Deal when everyone is in.")
        return translate(
            "Waiting for players. Invite a friend, or add a computer: easy, normal or hard."
        )

    def _build_callback(self, action: str, text: str = "") -> CallbackData:
        return CallbackData(action, self.table.id, text, self.source)

    def _build_setting_callback(self, text: str) -> CallbackData:
        return self._build_callback("set", text)

    def _build_join_buttons(self) -> list[Button]:
        return (
            # Translators: Join, Leave and Invite, three buttons to a row: 10 characters at most.
            [self._build_callback("join").build_button(self.translate("Join"), ButtonStyle.GREEN)]
            if self.source == BOARD_SOURCE
            else []
        )

    def _build_deal_button(self) -> Button:
        return self._build_callback("deal").build_button(self.translate("Deal"), ButtonStyle.BLUE)

    def _build_footer(self, submenu: str = "") -> list[Button]:
        """Build the Back, Join and Deal row, so that the host's open submenu blocks no other
        player.
        """
        return [
            # Translators: a button that returns to the page before.
            self._build_setting_callback(f"page={submenu}").build_button(self.translate("‹ Back")),
            *self._build_join_buttons(),
            self._build_deal_button(),
        ]

    def _build_main_menu(self) -> list[Sequence[Button]]:
        translate, table = self.translate, self.table
        has_free_seat = len(table.seats) < self.player_counts[-1]
        seat_buttons = [
            *self._build_join_buttons(),
            self._build_callback("leave").build_button(translate("Leave")),
        ]
        if has_free_seat:
            seat_buttons.append(self._build_callback("invite").build_button(translate("Invite")))
        computer_buttons = [
            self._build_callback("addbot", level).build_button(f"🤖 {translate(name)}")
            for level, name in LEVEL_NAMES.items()
        ]
        option_buttons = [
            self._build_setting_callback(f"rule={option.name}:{value_index}").build_button(
                translate(label),
                ButtonStyle.GREEN if value == self.rules[option.name] else ButtonStyle.PLAIN,
            )
            for option in self.definition.lobby_rules.list_applicable_options(table.settings.rules)
            if option.is_primary
            for value_index, (value, label) in sorted(
                enumerate(option.labels.items()), key=itemgetter(1)
            )
        ]
        if self.has_teams:
            option_buttons.append(
                self._build_callback("switch").build_button(translate("Switch team"))
            )
        submenu_buttons = [
            # Translators: Rules and Seats are buttons, three to a row: 10 characters at most.
            self._build_setting_callback("page=rules").build_button(translate("Rules")),
            self._build_setting_callback("page=seats").build_button(translate("Seats")),
            self._build_setting_callback("page=language").build_button(
                f"🌐 {LANGUAGES[table.settings.language]}"
            ),
        ]
        deal_buttons = [self._build_deal_button()]
        if any(seat.routing.is_unreachable for seat in table.seats):
            deal_buttons.append(
                # Translators: a button: deal without the unready players. 15 characters at most.
                self._build_callback("deal", "anyway").build_button(translate("Deal anyway"))
            )
        return [
            seat_buttons,
            computer_buttons
            if has_free_seat
            else build_waitlist_buttons(table, translate, self.source),
            option_buttons,
            submenu_buttons,
            deal_buttons,
        ]

    def _build_rules_menu(self) -> list[Sequence[Button]]:
        translate, table, definition = self.translate, self.table, self.definition
        switches = [
            o
            for o in definition.lobby_rules.list_applicable_options(table.settings.rules)
            if o.is_preset_independent
        ]
        switch_rules = {
            option.name: self.rules[option.name]
            for option in definition.options
            if option.is_preset_independent
        }
        preset_buttons = [
            self._build_setting_callback(f"preset={preset_index}").build_button(
                translate(preset.label),
                ButtonStyle.GREEN
                if apply_default_rules(definition, preset.rules) | switch_rules == self.rules
                else ButtonStyle.PLAIN,
            )
            for preset_index, preset in enumerate(definition.presets)
        ]
        rows: list[Sequence[Button]] = [preset_buttons, self._build_cycle_buttons(switches)]
        rows += split_into_rows(
            build_turn_buttons(
                table.settings.turn_settings,
                bool(definition.call_move),
                translate,
                self._build_setting_callback,
            ),
            2,
        )
        game_buttons = [
            self._build_setting_callback(f"game={other.name}").build_button(
                translate("Play {game}", game=translate(other.title))
            )
            for other in GAME_DEFINITIONS.values()
            if other is not definition and can_seat_players(other, {}, len(table.seats))
        ]
        house_rule_buttons = (
            [self._build_setting_callback("page=house").build_button(translate("House rules ›"))]
            if self._list_house_rules()
            else []
        )
        return [*rows, [*game_buttons, *house_rule_buttons], self._build_footer()]

    def _list_house_rules(self) -> list[RuleOption]:
        return [
            option
            for option in self.definition.lobby_rules.list_applicable_options(
                self.table.settings.rules
            )
            if not (option.is_primary or option.is_preset_independent)
        ]

    def _build_house_rules_menu(self) -> list[Sequence[Button]]:
        narrow_buttons = self._build_cycle_buttons(
            [option for option in self._list_house_rules() if not option.is_full_width]
        )
        wide_buttons = self._build_cycle_buttons(
            [option for option in self._list_house_rules() if option.is_full_width]
        )
        return [
            *split_into_rows(narrow_buttons, 2),
            *split_into_rows(wide_buttons, 1),
            self._build_footer("rules"),
        ]

    def _build_cycle_buttons(self, options: list[RuleOption]) -> list[Button]:
        """Build a button per option that shows its value and selects the next valid one."""
        buttons = []
        for option in options:
            values = list(option.labels)
            current_index = values.index(self.rules[option.name])
            for value_index in [*range(current_index + 1, len(values)), *range(current_index)]:
                rules = self.rules | {option.name: values[value_index]}
                if can_seat_players(self.definition, rules, len(self.table.seats)):
                    label = self.translate(option.labels[values[current_index]])
                    buttons.append(
                        self._build_setting_callback(
                            f"rule={option.name}:{value_index}"
                        ).build_button(label)
                    )
                    break
        return buttons

    def _build_seats_menu(self) -> list[Sequence[Button]]:
        non_host_indexes = [
            seat_index
            for seat_index, seat in enumerate(self.table.seats)
            if not seat.person or seat.person.id != self.table.host_id
        ]
        shuffle_button = self._build_setting_callback("shuffle=").build_button(
            self.translate("Shuffle seats")
        )
        rotation_button = build_loser_button(
            self.table.settings.turn_settings, self.translate, self._build_setting_callback
        )
        return [
            *build_kick_rows(self.table, non_host_indexes, self.translate, self.source),
            [shuffle_button, rotation_button],
            self._build_footer(),
        ]

    def _build_language_menu(self) -> list[Sequence[Button]]:
        return [
            build_language_buttons(self.table.settings.language, self._build_setting_callback),
            self._build_footer(),
        ]


def build_guest_message(table: Table, translate: Translator) -> MessageBuilder:
    """Build the message for an invited guest whose hand could not be delivered."""
    lines = [
        translate("You have a seat, but your hand has not reached you: we may share no server."),
        translate("Tap My hand to play right here. If it goes out of date, send /hand."),
    ]
    return MessageBuilder(
        translate,
        lines=lines,
        rows=[
            [CallbackData("hand", table.id).build_button(translate("My hand"), ButtonStyle.BLUE)]
        ],
    )


def build_kick_rows(
    table: Table, seat_indexes: list[int], translate: Translator, source: str = ""
) -> list[Sequence[Button]]:
    names, buttons = get_seat_names(table.seats, translate), []
    for seat_index in seat_indexes:
        person, name = table.seats[seat_index].person, names[seat_index]
        truncations = (
            f"{name[:prefix_length]}…{name[-2:]}" for prefix_length in range(len(name) - 3, -1, -1)
        )
        label = next(
            candidate for candidate in (name, *truncations) if get_display_width(candidate) <= 12
        )
        callback = CallbackData(
            "remove", table.id, f"{seat_index}:{person.id if person else 0}", source
        )
        buttons.append(callback.build_button(f"✖ {label}"))
    return split_into_rows(buttons, 2)
