"""Hands shown in the group, on servers that support, reject or ignore ephemeral messages."""

import pytest

from bot.core.models import Route
from tests.support.leak_checks import find_cards


@pytest.fixture
async def table(telegram_harness):
    group, *players = telegram_harness.create_group(2)
    return await telegram_harness.start_game(group, *players)


async def press_and_wait(table, person, action):
    """Press a button and wait until the bot is idle.

    The callback is answered before the private chat is updated.
    """
    answer = await table.click_button(person, action)
    await table.harness.wait_until_idle()
    return answer


def get_route(table, person):
    return table.state.table.seats[table.get_seat_index(person)].routing.route


@pytest.mark.parametrize(("game", "pictures"), [("durak", True), ("dos", False)])
async def test_full_game_with_ephemeral_hand_hides_it_from_others(telegram_harness, game, pictures):
    await telegram_harness.restart(render_pictures=pictures)
    group, ann, bob = telegram_harness.create_group(2)
    length_labels = ["1 round"] if game == "dos" else []
    table = await telegram_harness.start_game(
        group, ann, bob, game=game, setup_labels=length_labels
    )
    assert not (await press_and_wait(table, ann, "here")).text
    (hand,) = ann.ephemeral_messages.values()
    assert hand.chat is group and bool(hand.photo) == pictures and table.is_hand_current(ann)
    assert not find_cards(ann.last_message.text), "the private chat must not show the cards"
    initial_state = len(ann.history), bob.ephemeral_messages
    for _ in range(4):
        await table.play_move()
        assert table.is_hand_current(ann) and table.get_hand(ann).id == hand.id
    assert not [
        message for message in ann.history[initial_state[0] :] if getattr(message, "chat", 0) is ann
    ]
    await table.play_to_end()
    table.assert_no_leaks()
    assert group.post_count == 2 and not bob.ephemeral_messages


@pytest.mark.parametrize("ephemeral_mode", ["refuses", "ignores"])
async def test_unsupported_server_posts_nothing_and_keeps_private_route(
    telegram, table, ephemeral_mode
):
    telegram.ephemeral_mode, mover, update_count = (
        ephemeral_mode,
        table.current_player,
        len(table.group.history),
    )
    answer = await press_and_wait(table, mover, "here")
    assert answer.text and not find_cards(answer.text)
    assert (len(table.group.history), mover.ephemeral_messages) == (update_count, {})
    assert get_route(table, mover) is Route.DM and table.is_hand_current(mover)
    assert (await press_and_wait(table, mover, "hand")).url, "a failed route must not be saved"
    await table.play_move()
    table.assert_no_leaks()


async def test_route_preference_persists_and_can_be_reverted(telegram_harness, table):
    mover = table.current_player
    await press_and_wait(table, mover, "here")
    await telegram_harness.restart()
    mover.ephemeral_messages.clear()
    assert table.is_hand_current(mover), "a restart must route the hand to the DM"
    await press_and_wait(table, mover, "hand")
    assert get_route(table, mover) is Route.GROUP
    await mover.click_button(table.get_hand(mover), "🔒")
    assert not mover.ephemeral_messages and table.is_hand_current(mover)
    await press_and_wait(table, mover, "hand")
    assert not mover.ephemeral_messages


async def test_missing_ephemeral_hand_falls_back_to_private_chat(telegram_harness, table):
    waiting_player = table.get_person(1 - table.game.waiting_on[0])
    await press_and_wait(table, waiting_player, "here")
    waiting_player.ephemeral_messages.clear()
    await table.play_move()
    await telegram_harness.advance_time(3)
    assert get_route(table, waiting_player) is Route.DM and table.is_hand_current(waiting_player)


async def test_reminder_follows_hand_route(telegram_harness, table):
    mover = table.current_player
    await press_and_wait(table, mover, "here")
    post_count = mover.post_count
    await telegram_harness.advance_time(25)
    assert mover.post_count == post_count and table.group.last_message.links == (
        f"tg://user?id={mover.id}",
    )


async def test_spectator_gets_no_hand(telegram, table):
    eve = telegram.create_user("Eve")
    assert (await press_and_wait(table, eve, "here")).text and not eve.ephemeral_messages


async def test_blocked_player_gets_cards_in_alert_on_unsupported_server(telegram, table):
    telegram.ephemeral_mode, waiting_player = (
        "refuses",
        table.get_person(1 - table.game.waiting_on[0]),
    )
    await waiting_player.block_bot()
    await table.play_move()
    await press_and_wait(table, waiting_player, "here")
    answer = await press_and_wait(table, waiting_player, "hand")
    assert answer.is_alert and find_cards(answer.text) == set(
        table.game.hands[table.get_seat_index(waiting_player)]
    )
    table.assert_no_leaks()
