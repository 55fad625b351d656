"""Durak's house rules: the lobby's options, presets and descriptions."""

from typing import Any

from bot.core import Rules
from bot.games.definition import RuleOption, RulePreset
from bot.i18n import N_, Translator
from engine import BadRecord, durak
from engine.durak.rules import HAND_SIZE, HOUSE_RULES

# Translators: a house rule's button, at most 15 letters: every player may attack.
ALL_ATTACK_LABEL = N_("All attack")
# Translators: a house rule's button, at most 15 letters: attackers need not wait their turn.
FREE_THROW_INS_LABEL = N_("Free throw-ins")
# Translators: a house rule's button, at most 15 letters: the defender may send an attack on.
TRANSFERS_LABEL = N_("Transfers")
# Translators: a house rule's button, at most 15 letters: showing a trump is enough to transfer.
SHOW_TRUMP_LABEL = N_("Show a trump")

OPTIONS: tuple[RuleOption, ...] = (
    RuleOption("deck", {36: N_("36 cards"), 24: N_("24 cards"), 52: N_("52 cards")}),
    RuleOption(
        "attackers",
        {
            # Translators: at most 30 letters. With five or more players only neighbours attack.
            "auto": N_("Five or more: neighbours"),
            "all": ALL_ATTACK_LABEL,
            # Translators: at most 15 letters. Only the defender's neighbours attack.
            "neighbours": N_("Neighbours only"),
        },
        is_full_width=True,
    ),
    RuleOption(
        "first_five",
        {
            # Translators: at most 30 letters. The most attack cards before the first discard.
            False: N_("First bout: 6 cards"),
            # Translators: at most 30 letters. The most attack cards before the first discard.
            True: N_("First bout: 5 cards"),
        },
        is_full_width=True,
    ),
    # Translators: a house rule's button, at most 15 letters.
    RuleOption("transfer", {False: N_("No transfers"), True: TRANSFERS_LABEL}),
    RuleOption(
        "show_trump",
        # Translators: a house rule's button, at most 15 letters: a trump must be laid to transfer.
        {False: N_("No showing"), True: SHOW_TRUMP_LABEL},
        is_preset_independent=True,
    ),
    # Translators: at most 15 letters. Attack cards are played one by one, in turn.
    RuleOption("throw_in", {"in_turn": N_("One at a time"), "free": FREE_THROW_INS_LABEL}),
    RuleOption(
        "teams",
        {
            # Translators: a house rule's button, at most 15 letters.
            False: N_("No teams"),
            # Translators: a house rule's button, at most 15 letters.
            True: N_("Two teams"),
        },
        is_preset_independent=True,
    ),
)
_PODKIDNOY_RULES: Rules = {"attackers": "all", "throw_in": "free"}
PRESETS: tuple[RulePreset, ...] = (
    # Translators: at most 10 letters. Durak by the default rules.
    RulePreset(N_("Standard"), {}),
    # Translators: at most 10 letters. Durak in which everyone throws in freely.
    RulePreset(N_("Podkidnoy"), _PODKIDNOY_RULES),
    # Translators: at most 10 letters. Durak with transfers.
    RulePreset(N_("Perevodnoy"), {**_PODKIDNOY_RULES, "transfer": True}),
)
DEFAULT_RULES_BY_LANGUAGE = {"ru": _PODKIDNOY_RULES}


def _build_engine_rules(rules: Rules) -> durak.Rules:
    rule_values: dict[str, Any] = {
        name: rules.get(name, values[0]) for name, values in HOUSE_RULES.items()
    }
    return durak.Rules(**rule_values)


def get_player_counts(rules: Rules) -> tuple[int, ...]:
    return tuple(
        player_count
        for player_count in durak.Durak.seats
        if _can_seat(_build_engine_rules(rules), player_count)
    )


def _can_seat(rules: durak.Rules, player_count: int) -> bool:
    try:
        rules.validate_player_count(player_count)
    except BadRecord:
        return False
    return True


def list_applicable_options(rules: Rules) -> tuple[RuleOption, ...]:
    engine_rules = _build_engine_rules(rules)
    is_inapplicable = {"attackers": engine_rules.teams, "show_trump": not engine_rules.transfer}
    return tuple(option for option in OPTIONS if not is_inapplicable.get(option.name))


def get_team_indexes(rules: Rules, player_count: int) -> tuple[int, ...]:
    has_teams = _build_engine_rules(rules).teams
    return tuple(seat % 2 if has_teams else seat for seat in range(player_count))


def describe_rules(rules: Rules, translate: Translator) -> list[str]:
    engine_rules = _build_engine_rules(rules)
    lines = [
        translate.pluralize(
            "{n} card, from {lowest} to ace.",
            "{n} cards, from {lowest} to ace.",
            engine_rules.deck,
            lowest=engine_rules.cards[0].rank,
        ),
        _describe_attackers(engine_rules, translate),
        translate("Attackers throw in freely, at any moment.")
        if engine_rules.throw_in == "free"
        else translate("Attackers take turns, one card at a time."),
    ]
    if engine_rules.transfer:
        lines.append(translate("The defender may transfer an attack with a card of its rank."))
    if engine_rules.transfer and engine_rules.show_trump:
        lines.append(translate("If that card is a trump, showing it is enough, once in a game."))
    if engine_rules.first_five:
        lines.append(
            translate("At most {limit} attack cards until the first discard.", limit=HAND_SIZE - 1)
        )
    return lines


def _describe_attackers(rules: durak.Rules, translate: Translator) -> str:
    if rules.teams:
        return translate("Two teams in alternate seats; only opponents attack.")
    if rules.attackers == "neighbours":
        return translate("Only the defender's neighbours attack.")
    if rules.is_adjacent_only(rules.deck // HAND_SIZE):
        return translate(
            "Everyone attacks; with five or six players, only the defender's neighbours."
        )
    return translate("Everyone may attack the defender.")
