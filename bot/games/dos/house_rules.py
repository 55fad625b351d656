"""The only house rule of DOS: the target score."""

from bot.core import Rules
from bot.games.definition import RuleOption
from bot.i18n import N_, Translator
from engine.dos import Dos

ONE_ROUND_TARGET = 1
# Two players make about 350 moves to reach 200 points, at about four seconds per move.
_POINTS_PER_MINUTE = 8

OPTIONS: tuple[RuleOption, ...] = (
    RuleOption(
        "target",
        {
            # Translators: buttons, four to a row, at most 7 letters: the score that wins the game.
            200: N_("To 200"),
            ONE_ROUND_TARGET: N_("1 round"),
            50: N_("To 50"),
            100: N_("To 100"),
        },
        is_primary=True,
    ),
)


def get_player_counts(rules: Rules) -> tuple[int, ...]:
    return tuple(Dos.seats)


def list_applicable_options(rules: Rules) -> tuple[RuleOption, ...]:
    return OPTIONS


def get_team_indexes(rules: Rules, player_count: int) -> tuple[int, ...]:
    return tuple(range(player_count))


def describe_rules(rules: Rules, translate: Translator) -> list[str]:
    target = int(rules.get("target", Dos.house_rules["target"][0]))
    if target == ONE_ROUND_TARGET:
        return [
            translate("One round: the first player out of cards wins."),
            translate("It takes a few minutes."),
        ]
    minutes = 5 * max(1, round(target / _POINTS_PER_MINUTE / 5))
    return [
        translate.pluralize(
            "The first to {n} point wins.", "The first to {n} points wins.", target
        ),
        translate.pluralize(
            "Two players need about {n} minute.", "Two players need about {n} minutes.", minutes
        ),
    ]
