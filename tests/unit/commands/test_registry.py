"""The lookup tables that `Registry` builds from features."""

from unittest.mock import sentinel

import pytest

from bot.commands.error_messages import ERROR_MESSAGES
from bot.commands.registry import Command, Feature, Registry, Trigger

PLAY = Command("play", sentinel.play, "Start a game", "game", menu_position=2)
HELP = Command("help", sentinel.help, "Show help", menu_position=1)
TAKE = Command("take", sentinel.take, is_move=True)


def build_registry(*feature_members):
    return Registry(type("StubFeature", (Feature,), members) for members in feature_members)


def test_menu_has_the_described_commands_in_menu_position_order():
    registry = build_registry({"commands": (PLAY, TAKE)}, {"commands": (HELP,)})
    assert registry.menu == (HELP, PLAY)
    assert registry.takes_text == {"play": True, "take": False, "help": False}


def test_every_command_except_a_move_is_also_a_button():
    registry = build_registry({"commands": (PLAY, TAKE), "buttons": {"join": sentinel.join}})
    assert registry.commands == {"play": PLAY, "take": TAKE}
    assert registry.buttons == {"play": sentinel.play, "join": sentinel.join}


def test_overrides_and_triggers_are_in_feature_order():
    handlers = [sentinel.first, sentinel.second]
    registry = build_registry(
        *(
            {"overrides": {"play": handler}, "triggers": {Trigger.TEXT: handler}}
            for handler in handlers
        )
    )
    assert registry.overrides == {"play": handlers}
    assert registry.triggers[Trigger.TEXT] == handlers
    assert registry.triggers[Trigger.BOT_ADDED] == []


def test_unrestricted_actions_and_error_messages_are_merged():
    registry = build_registry(
        {"unrestricted_actions": {"help"}, "error_messages": {"stub_code": "Text"}},
        {"unrestricted_actions": {"forgetme"}},
    )
    assert registry.unrestricted_actions == {"help", "forgetme"}
    assert registry.error_messages == {**ERROR_MESSAGES, "stub_code": "Text"}
    assert "stub_code" not in ERROR_MESSAGES


@pytest.mark.parametrize(
    ("first_members", "second_members", "name"),
    [
        ({"commands": (TAKE,)}, {"commands": (TAKE,)}, "take"),
        ({"commands": (PLAY,)}, {"buttons": {"play": sentinel.other}}, "play"),
        ({"buttons": {"play": sentinel.other}}, {"commands": (PLAY,)}, "play"),
        ({}, {"error_messages": {"not_admin": "Text"}}, "not_admin"),
    ],
)
def test_duplicate_name_is_rejected(first_members, second_members, name):
    with pytest.raises(ValueError, match=name):
        build_registry(first_members, second_members)
