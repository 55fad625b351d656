"""The house rules, presets and commands that games expose to the lobby and menus."""

import pytest

import engine
from bot.games import GAME_DEFINITIONS
from bot.games.keyboard_layout import get_display_width
from bot.i18n import LANGUAGES, Translator
from engine.durak.rules import HOUSE_RULES
from tests.support.positions import DOS, DURAK, DURAK_RULE_SETS, ENGLISH


def test_every_durak_house_rule_is_an_option_with_its_default_first():
    assert {option.name: tuple(option.labels) for option in DURAK.options} == HOUSE_RULES


@pytest.mark.parametrize("language", LANGUAGES)
def test_option_preset_and_command_labels_fit_width_limits(language):
    translate = Translator(language)
    for definition in GAME_DEFINITIONS.values():
        labels = [
            label for o in definition.options if not o.is_full_width for label in o.labels.values()
        ]
        labels += [preset.label for preset in definition.presets]
        assert [
            translate(label) for label in labels if get_display_width(translate(label)) > 15
        ] == []
        wide_labels = [
            label for o in definition.options if o.is_full_width for label in o.labels.values()
        ]
        assert [
            translate(label) for label in wide_labels if get_display_width(translate(label)) > 30
        ] == []
        assert all(len(translate(verb.description)) <= 60 for verb in definition.move_commands)


def test_only_pass_verb_is_shared_by_both_games():
    assert [verb.name for verb in DURAK.move_commands if verb in DOS.move_commands] == ["pass"]


def test_offered_table_sizes_depend_on_rules():
    assert DURAK.lobby_rules.get_player_counts({}) == (2, 3, 4, 5, 6)
    assert DURAK.lobby_rules.get_player_counts({"deck": 24}) == (2, 3, 4)
    assert DURAK.lobby_rules.get_player_counts({"teams": True}) == (4, 6)
    assert DURAK.lobby_rules.get_player_counts({"teams": True, "deck": 24}) == (4,)
    assert DOS.lobby_rules.get_player_counts({}) == (2, 3, 4)


def test_teams_alternate_seats_and_hide_attackers_option():
    assert DURAK.lobby_rules.get_team_indexes({"teams": True}, 4) == (0, 1, 0, 1)
    assert DURAK.lobby_rules.get_team_indexes({}, 4) == (0, 1, 2, 3)
    assert "attackers" in [option.name for option in DURAK.lobby_rules.list_applicable_options({})]
    assert "attackers" not in [
        option.name for option in DURAK.lobby_rules.list_applicable_options({"teams": True})
    ]


def test_every_preset_produces_playable_game():
    for preset in DURAK.presets:
        record = {"format": 1, "game": "durak", "players": 4, "seed": "s", "rules": preset.rules}
        assert engine.replay(record).waiting_on


def test_distinct_effective_rules_have_distinct_descriptions():
    def normalize_rules(rules):
        attackers = "all" if rules["deck"] == 24 and rules["attackers"] == "auto" else None
        rules = rules | {"show_trump": rules["show_trump"] and rules["transfer"]}
        return str(rules | {"attackers": rules["teams"] or attackers or rules["attackers"]})

    descriptions = {
        (normalize_rules(rules), *DURAK.lobby_rules.describe_rules(rules, ENGLISH))
        for rules in DURAK_RULE_SETS
    }
    assert len(descriptions) == len({entry[0] for entry in descriptions})
    assert len(descriptions) == len({entry[1:] for entry in descriptions})


def test_dos_target_option_is_prominent_and_describes_duration():
    (target,) = DOS.options
    assert target.is_primary
    assert tuple(target.labels) == (200, 1, 50, 100)
    assert DOS.lobby_rules.describe_rules({}, ENGLISH) == [
        "The first to 200 points wins.",
        "Two players need about 25 minutes.",
    ]
