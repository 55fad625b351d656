"""Test the greeting, the tutorial game, and help for new players."""

import pytest

from bot.app import REGISTRY
from tests.support.app_harness import get_plain_text, get_reply_text, list_labels


async def trigger_greeting(harness, player):
    return await harness.await_reply(
        harness.app.dispatcher.handle_bot_added(player.build_request(harness.group))
    )


async def test_a_group_is_greeted_once_with_languages_play_and_learn(harness, ann):
    greeting = (await trigger_greeting(harness, ann)).screen
    assert {"Русский", "Play Durak", "Learn DOS"} <= set(list_labels(greeting))
    assert not (await trigger_greeting(harness, ann)).screen
    russian_reply = await ann.click_button("Русский", greeting)
    assert russian_reply.edit_source and get_reply_text(russian_reply) != get_plain_text(greeting)
    await ann.click_button("Play DOS", greeting)
    assert (harness.table.game_type, harness.table.settings.language) == ("dos", "ru")


@pytest.mark.parametrize("game", ["Durak", "DOS"])
async def test_tutorial_is_private_untimed_and_unrated(harness, ann, bob, game):
    greeting = (await trigger_greeting(harness, ann)).screen
    for player in (ann, bob):
        assert (await player.click_button(f"Learn {game}", greeting)).url
    assert ann.view.hand == bob.view.hand and "💡" in get_plain_text(ann.hand)
    await harness.advance_time(3600)
    assert ann.view.step == 0 and not harness.sender.list_messages(harness.group)
    assert (await harness.finish_game(ann.state.table.id)).game.step < 60
    assert "No finished games" in get_reply_text(await ann.send_private_command("/stats"))
    await ann.click_button(f"Play {game}", ann.hand)
    assert "Deal" in list_labels(ann.hand)


async def test_a_hand_explains_the_decision_only_in_a_players_first_games(harness, ann, bob):
    await harness.start_game(ann, bob)
    tip_flags = []
    for _ in range(3):
        tip_flags.append("💡" in get_plain_text(harness.get_current_player().hand))
        await harness.finish_game()
        await ann.click_button("Rematch")
    assert tip_flags == [True, True, False]


async def test_help_names_every_command_on_one_screen(ann):
    text = get_reply_text(await ann.send_command("/help"))
    assert len(text) < 600
    assert [command.name for command in REGISTRY.menu if f"/{command.name}" not in text] == ["help"]


async def test_rules_show_this_tables_house_rules_and_a_picture(harness, ann):
    await harness.create_lobby(ann, settings=["rule=deck:2"])
    rules = (await ann.send_command("/rules")).screen
    assert "52 cards" in get_plain_text(rules) and rules.picture
    assert "At this table" not in get_reply_text(await ann.send_command("/rules dos"))


async def test_unknown_command_gets_one_line_in_dm_and_no_reply_in_group(ann):
    assert len((await ann.send_private_command("hello there")).screen.lines) == 1
    assert not (await ann.send_command("/weather")).screen


async def test_tutorial_catches_missed_dos_call_only_after_next_move(harness, ann):
    await ann.click_button("Learn DOS", (await ann.send_private_command("/start")).screen)
    await harness.play_until(lambda _: ann.seat.timing.exposure, ann.state.table.id)
    await harness.advance_time(3600)
    assert "call Dos" in get_plain_text(ann.hand)
    await ann.play_move()
    await harness.advance_time(10)
    assert "catches Ann" in get_plain_text(ann.hand)
