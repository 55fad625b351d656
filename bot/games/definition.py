"""The interface that each game implements for the bot.

Code outside this package imports `GAME_DEFINITIONS`, never a specific game.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from bot.core import ButtonStyle, Channel, Picture, Rules
from bot.i18n import Translator
from engine import Event, Move, View
from engine.analysis import Reason
from engine.cards import Cards
from engine.game import RuleValue


@dataclass(frozen=True, slots=True)
class MoveCommand:
    """A chat command that plays a move. Its texts are marked with `N_`."""

    name: str
    description: str
    argument_help: str = ""  # empty if the command takes no argument
    is_call_or_catch: bool = False  # see `TurnRules.get_call_or_catch`
    alias_pattern: str = ""  # regex of private-chat synonyms, for normalized text


@dataclass(frozen=True, slots=True)
class RuleOption:
    """A house rule that the lobby can set.

    `labels` maps each value, default first, to its full button label, marked with `N_`.
    """

    name: str
    labels: Mapping[RuleValue, str]
    is_primary: bool = False  # shown in the lobby's main menu
    is_full_width: bool = False  # its button fills a row
    is_preset_independent: bool = False  # shown beside the presets, which never change it


@dataclass(frozen=True, slots=True)
class RulePreset:
    label: str  # marked with `N_`
    rules: Rules  # omitted rules have their default values


@dataclass(frozen=True, slots=True)
class Roster:
    """The players at a table, with the data needed to display them."""

    names: tuple[str, ...]  # by seat: short, sanitized and unique
    translate: Translator
    fool_cap_seats: frozenset[int] = frozenset()  # seats that wear the fool's cap
    computer_seats: frozenset[int] = frozenset()  # seats that a computer plays
    picture_names: tuple[str, ...] = ()  # overrides `names` in pictures, if set

    def get_picture_name(self, seat: int) -> str:
        return (self.picture_names or self.names)[seat]


@dataclass(frozen=True, slots=True)
class GameButton:
    """A button that plays `move`, calls or catches, or opens `submenu`.

    A disabled button holds a card's position, and its `move` is the illegal move that pressing it
    would attempt. Each button of a panel has a distinct action, except `SPACER_BUTTON`, which has
    none.
    """

    label: str
    move: Move | None = None
    is_call_or_catch: bool = False
    submenu: str = ""  # at most 12 ASCII characters; empty for the main menu
    style: ButtonStyle = ButtonStyle.PLAIN
    is_enabled: bool = True


SPACER_BUTTON = GameButton("·", is_enabled=False)  # keeps other buttons in position


class LogLine(NamedTuple):
    """A line of text that describes move number `step`."""

    step: int
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Panel:
    """The text and buttons of a board or a hand.

    `seat_lines` and `card_lines` are the text equivalent of its picture, with a fixed line count.
    """

    seat_lines: tuple[str, ...]
    card_lines: tuple[str, ...]
    log_lines: tuple[LogLine, ...]  # covers the whole of `view.log`
    summary: str  # how the last bout or round ended
    is_summary_persistent: bool = False  # keep `summary` in captions after later events
    prompt: str  # whose move it is, or how the game ended
    notice: str
    button_rows: tuple[tuple[GameButton, ...], ...]


@dataclass(frozen=True, slots=True)
class ForcedMove:
    """The only move available to a seat."""

    move: Move
    needs_delay: bool  # False if playing it immediately reveals no hidden card


class MoveParseError(Exception):
    """Raised for text that is not a move. `values` fill `message`, which is marked with `N_`."""

    def __init__(self, code: str, message: str, **values: int | str) -> None:
        super().__init__(code)
        self.code, self.message, self.values = code, message, values


class LobbyRules(Protocol):
    """Queries on a set of house rules, used before the deal."""

    def get_player_counts(self, rules: Rules) -> tuple[int, ...]:
        """Return the player counts that `rules` allow, ascending."""

    def list_applicable_options(self, rules: Rules) -> tuple[RuleOption, ...]:
        """Return the options that have an effect in combination with `rules`."""

    def get_team_indexes(self, rules: Rules, player_count: int) -> tuple[int, ...]:
        """Return each seat's team index. Without teams, each seat has a distinct index."""

    def describe_rules(self, rules: Rules, translate: Translator) -> list[str]:
        """Return a few short lines that describe `rules` to players."""


class TurnRules[V: View](Protocol):
    """The queries that a table needs to run its timers and play moves automatically."""

    def get_timeout_move(self, view: V) -> Move:
        """Return a safe move for a seat in `view.waiting_on` whose time has expired."""

    def get_forced_move(self, view: V) -> ForcedMove | None:
        """Return the seat's only move, ignoring calls and catches, if it must move and has no
        choice.
        """

    def is_lead_by_cards(self, view: V) -> bool:
        """Return whether the first seat to move was chosen by its cards, not by its position."""

    def count_epaulettes(self, view: V) -> Mapping[int, int]:
        """Return, by seat, the sixes played on the durak in a finished game's last attack."""

    def get_exposure_steps(self, view: V) -> Mapping[int, int]:
        """Map each seat that can be caught to the step that exposed it."""

    def get_call_or_catch(self, view: V) -> Move | None:
        """Return the seat's call if it is legal, else the catch of the earliest exposed seat."""

    def get_finish_position(self, view: V, seat: int) -> int | None:
        """Return the finish position of `seat` if it is out, even while the game continues."""

    def get_next_dealer(self, view: V) -> int:
        """Return the seat that deals the rematch of a finished game."""


class MoveParser[V: View](Protocol):
    """The parser of typed moves."""

    def parse_moves(self, view: V, verb: str, text: str) -> list[tuple[Move, ...]]:
        """Return one or more interpretations of `text`, each a move sequence to play atomically.

        If there are several, the player must choose. An empty `text` gives the legal moves of
        `verb`. If no interpretation is legal, return the most likely one for the engine to reject.
        Raises MoveParseError.
        """

    def is_card_text(self, view: V, text: str) -> bool:
        """Return whether `text` fully names cards, unlike conversation such as "a" or "two"."""

    def get_default_verb(self, view: V) -> str:
        """Return the verb to assume for typed cards that no legal move uses.

        The error for that verb then names the relevant rule.
        """

    def format_move_arguments(self, move: Move) -> str:
        """Return the text after the verb that `parse_moves` parses as exactly `move`."""


class Presenter[V: View](Protocol):
    """Converts a game's views into text, buttons and pictures."""

    def build_panel(
        self, view: V, roster: Roster, submenu: str = "", initial_hand: Cards = ()
    ) -> Panel:
        """Return the panel of a hand, or of the board for a spectator's `view`.

        A finished game has no buttons. `initial_hand` is the hand at the start of this bout or
        turn, whose cards keep their button positions.
        """

    def get_only_submenu_move(self, view: V, submenu: str) -> Move | None:
        """Return the only move left for the card whose moves `submenu` lists, or None."""

    def format_opening(self, view: V, roster: Roster, is_by_cards: bool) -> str:
        """Return who moves first and why. See `TurnRules.is_lead_by_cards`."""

    def build_picture(self, view: V, roster: Roster) -> Picture:
        """Return an unfinished game's picture: the hand, or the board for a spectator."""

    def format_prompt(self, view: V, roster: Roster) -> str:
        """Return one line that names the player to move and their available actions."""

    def get_last_taker(self, view: V) -> int | None:
        """Return the seat that picked up the cards that last left the table, or None."""

    def format_hand(self, view: V, translate: Translator) -> str:
        """Return only the seat's cards, in at most 190 characters."""

    def format_score(self, view: V, seat: int, translate: Translator) -> str:
        """Return the short text beside the finish position of `seat`, which may be empty."""

    def format_move_label(self, view: V, move: Move, translate: Translator) -> str:
        """Return a short label that distinguishes `move` from every other legal move."""

    def format_event(
        self, event: Event, roster: Roster, previous_event: Event | None = None
    ) -> str:
        """Return one line for `event`, which follows `previous_event` in the public log."""

    def format_move_error(self, view: V, move: Move, code: str, translate: Translator) -> str:
        """Return the rule behind the error `code` for `move`, and what the seat can do instead."""


class Tutorial[V: View](Protocol):
    """Explanations for someone who is learning the game."""

    def format_tip(self, view: V, translate: Translator) -> str:
        """Return one line that explains the current decision to a beginner, or "" if none."""

    def explain_forced_move(self, move: Move, translate: Translator) -> str:
        """Return one private line that explains why `move` was played automatically."""

    def format_reason(self, view: V, reason: Reason, translate: Translator) -> str:
        """Return one line that states `reason` for a hint or a review."""

    def describe_position(self, view: V, translate: Translator) -> list[str]:
        """Return a few lines that describe a past position for a review."""

    def format_manual(self, translate: Translator) -> list[str]:
        """Return the instructions for the game, short enough for one screen."""

    def build_example_picture(self, translate: Translator) -> Picture:
        """Return the picture of the example that ends `format_manual`."""


@dataclass(frozen=True, kw_only=True, eq=False)
class GameDefinition[V: View]:
    """A game type's metadata, and one module that implements each protocol above."""

    name: str  # the `game` value of a record
    title: str  # marked with `N_`
    aliases: tuple[str, ...]  # its names in every language, in lower case
    player_counts: range
    move_commands: tuple[MoveCommand, ...]
    options: tuple[RuleOption, ...]
    tutorial_record: Mapping[str, Any]  # a short two-player deal; the learner is seat 0
    presets: tuple[RulePreset, ...] = ()
    default_rules_by_language: Mapping[str, Rules] = field(default_factory=dict)  # for new groups
    call_or_catch_verbs: frozenset[str] = frozenset()  # played out of turn
    reveal_verbs: frozenset[str] = frozenset()  # their card stays in the hand
    call_move: Move | None = None  # what an exposed seat plays to avoid a catch
    has_durak: bool = False
    tournament_rules: Rules  # for short games without teams

    lobby_rules: LobbyRules
    turn_rules: TurnRules[V]
    parser: MoveParser[V]
    presenter: Presenter[V]
    tutorial: Tutorial[V]


AnyGameDefinition = GameDefinition[Any]


def can_seat_players(definition: AnyGameDefinition, rules: Rules, player_count: int) -> bool:
    """Return whether `rules` allow `player_count` or more players."""
    return any(
        allowed_count >= player_count
        for allowed_count in definition.lobby_rules.get_player_counts(rules)
    )


def apply_default_rules(definition: AnyGameDefinition, rules: Rules) -> dict[str, RuleValue]:
    return {option.name: next(iter(option.labels)) for option in definition.options} | dict(rules)


def get_effective_rules(definition: AnyGameDefinition, rules: Rules) -> dict[str, RuleValue]:
    """Return the entries of `rules` that are applicable and differ from their defaults."""
    defaults = apply_default_rules(definition, {})
    applicable_names = {
        option.name for option in definition.lobby_rules.list_applicable_options(rules)
    }
    return {
        name: v for name, v in rules.items() if name in applicable_names and v != defaults[name]
    }


def get_initial_rules(definition: AnyGameDefinition, group: Channel | None, language: str) -> Rules:
    """Return the house rules for a chat that has not chosen any yet."""
    return definition.default_rules_by_language.get(language, {}) if group else {}


class IllegalMoveError(Exception):
    """Raised when the engine rejects `move` in the position that `view` shows."""

    def __init__(self, code: str, definition: AnyGameDefinition, view: View, move: Move) -> None:
        super().__init__(code)
        self.code, self.definition, self.view, self.move = code, definition, view, move
