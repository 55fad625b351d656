"""Full games through the real client library, with every message checked for hidden cards."""

import json
from collections import Counter
from urllib.parse import parse_qs, urlsplit

import pytest

import engine
from bot.features.tables.limits import CALL_GRACE_SECONDS, CATCH_COOLDOWN_SECONDS
from bot.games.card_text import format_card
from engine import Move
from tests.support.error_messages import find_error_code

INPUT_METHODS = ("tap", "group", "private", "bare")


def count_verbs(moves):
    return Counter(move.verb for move in moves)


async def test_two_player_durak_by_buttons_uses_one_board_and_one_hand_message_each(
    telegram_harness,
):
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.start_game(group, ann, bob)
    for person in (ann, bob):
        cards = table.game.hands[table.get_seat_index(person)]
        assert all(format_card(card) in table.get_hand(person).text for card in cards)
    await table.play_to_end()
    table.assert_no_leaks()
    assert [len(chat.messages) for chat in (group, ann, bob)] == [1, 1, 1]
    assert group.post_count == 2  # the board, and the result
    assert table.state.deal["seed"] in (await bob.click_button(table.board, "Fair deal")).text
    assert table.board.find_button("Rematch")


async def test_six_player_durak_by_buttons_and_commands(telegram_harness):
    group, *players = telegram_harness.create_group(6)
    table = await telegram_harness.start_game(group, *players)
    played = await table.play_to_end(*INPUT_METHODS)
    table.assert_no_leaks()
    assert count_verbs(played).keys() >= {"attack", "defend"}
    assert group.post_count == 2  # the board, and the result
    assert all(person.name in table.board.text for person in players)


async def test_hand_picture_is_never_sent_to_another_chat(telegram_harness):
    await telegram_harness.restart(render_pictures=True)
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.start_game(group, ann, bob)
    for _ in range(8):
        await table.play_move()
    photos_by_chat = [
        {getattr(m, "photo", None) for m in c.history} - {None} for c in (group, ann, bob)
    ]
    assert all(len(photos) > 4 for photos in photos_by_chat)
    assert len(set().union(*photos_by_chat)) == sum(map(len, photos_by_chat))
    await table.play_to_end()
    table.assert_no_leaks()
    assert group.post_count == 2  # the board, and the result
    assert table.board.photo


async def test_a_trump_that_could_beat_or_transfer_offers_both(telegram_harness):
    group, *players = telegram_harness.create_group(3)
    table = await telegram_harness.start_game(
        group, *players, setup_labels=("Rules", "Perevodnoy", "Back")
    )
    both_offered_count = transfer_count = 0
    while not (both_offered_count and transfer_count and table.is_over):
        if table.is_over:
            table.check()
            table = await table.rematch(players[0])
        person = table.current_player
        legal = table.game.legal_moves(table.get_seat_index(person))
        transfer = next((move for move in legal if move.verb == "transfer"), None)
        for defence in legal:
            if transfer and defence.verb == "defend" and defence.cards == transfer.cards:
                assert "Transfer" in (await table.find_move_button(person, transfer)).label
                assert " on " in (await table.find_move_button(person, defence)).label
                both_offered_count += 1
        transfer_count += bool(transfer)
        await table.play_move(person, transfer)
    table.assert_no_leaks()


async def test_concurrent_throw_ins_are_both_applied(telegram_harness):
    group, *players = telegram_harness.create_group(4)
    table = await telegram_harness.start_game(
        group, *players, setup_labels=("Rules", "Podkidnoy", "Back")
    )
    race_count = 0
    while not table.is_over:
        game, pending_moves = table.game, []
        for seat in game.waiting_on if game.table else ():
            throw_ins = [move for move in game.legal_moves(seat) if move.verb == "attack"]
            if throw_ins and throw_ins[0] in game.legal_moves(seat):
                pending_moves.append((table.get_person(seat), seat, throw_ins[0]))
                game = game.play(seat, throw_ins[0])
        if len(pending_moves) < 2:
            await table.play_move()
            continue
        buttons = [await table.find_move_button(person, move) for person, _, move in pending_moves]
        presses = zip(pending_moves, buttons, strict=True)
        answers = [person.enqueue_click(table.get_hand(person), b) for (person, *_), b in presses]
        await telegram_harness.wait_for_answers(answers)
        assert not any(answer.text for answer in answers)
        assert all(move.cards[0] not in table.game.hands[seat] for _, seat, move in pending_moves)
        race_count += 1
    assert race_count
    table.assert_no_leaks()


async def test_partners_win_together_and_never_see_each_others_cards(telegram_harness):
    group, *players = telegram_harness.create_group(4)
    table = await telegram_harness.start_game(
        group, *players, setup_labels=("Rules", "No teams", "Back")
    )
    await table.play_to_end()
    table.assert_no_leaks()
    finish_positions = table.game.result.places
    assert finish_positions[:2] == finish_positions[2:]
    duraks = [table.get_person(seat).name for seat in table.game.result.durak]
    result_line = next(line for line in table.board.text.splitlines() if "durak" in line)
    assert len(duraks) == 2
    assert all(name in result_line for name in duraks)


async def test_a_game_against_the_computer_needs_no_group(telegram_harness):
    ann = telegram_harness.telegram.create_user("Ann", started=False)
    await ann.send_command("/start")
    await ann.click_button(ann.last_message, "Play Durak")
    table = telegram_harness.get_latest_table(ann)
    await ann.click_button(table.get_hand(ann), "Easy")
    await ann.click_button(table.get_hand(ann), "Deal")
    await table.play_to_end("tap", "bare")
    table.assert_no_leaks()
    assert table.get_hand(ann).find_button("Rematch")


async def test_invited_player_plays_entirely_in_private_chat(telegram_harness):
    group, ann = telegram_harness.create_group(1)
    bob = telegram_harness.telegram.create_user("Bob", started=False)
    cyrus = telegram_harness.telegram.create_user("Cyrus", started=False)
    table = await telegram_harness.create_lobby(group, ann)
    await table.click_button(ann, "Invite")
    await bob.open_start_link(group.last_message.links[-1])
    await cyrus.send_command(table.state.table.enrollment.invite_code.lower())
    await bob.click_button(table.get_hand(bob), "Deal")
    assert [table.get_seat_index(person) for person in (ann, bob, cyrus)] == [0, 1, 2]
    await table.play_to_end()
    table.assert_no_leaks()


@pytest.mark.parametrize(
    ("player_count", "length_label", "input_methods"),
    [(2, "To 50", ("tap",)), (4, "1 round", INPUT_METHODS)],
)
async def test_dos_is_played_to_the_end(
    telegram_harness, player_count, length_label, input_methods
):
    group, *players = telegram_harness.create_group(player_count)
    table = await telegram_harness.start_game(
        group, *players, game="dos", setup_labels=[length_label]
    )
    played = await table.play_to_end(*input_methods)
    table.assert_no_leaks()
    assert count_verbs(played).keys() >= {"match", "lay"}
    assert "Scored from" in table.board.text
    assert "wins the game" in table.board.text
    assert group.post_count == 2  # the board, and the result


@pytest.fixture
async def exposed_game(telegram_harness):
    """Yield a DOS table, the player who has just reached two cards, and the two opponents."""
    group, *players = telegram_harness.create_group(3)
    table = await telegram_harness.start_game(
        group, *players, game="dos", setup_labels=("Rules", "Forced", "Back")
    )
    while not (
        seats := table.state.definition.turn_rules.get_exposure_steps(table.game.view(None))
    ):
        await table.play_move()
    exposed_player = table.get_person(min(seats))
    yield table, exposed_player, *(person for person in players if person is not exposed_player)
    table.assert_no_leaks()


def count_cards(table, person):
    return len(table.game.hands[table.get_seat_index(person)])


async def test_dos_call_within_grace_period_beats_earlier_catch(telegram_harness, exposed_game):
    table, exposed_player, opponent, _ = exposed_game
    await telegram_harness.advance_time(CALL_GRACE_SECONDS - 0.5)
    answers = [
        opponent.enqueue_click(table.board, "Dos!"),
        exposed_player.enqueue_click(table.get_hand(exposed_player), "Dos!"),
    ]
    await telegram_harness.wait_for_answers(answers)
    await telegram_harness.advance_time(CALL_GRACE_SECONDS)
    assert find_error_code(answers[0].text) == "too_early"
    assert find_error_code((await table.click_button(opponent, "Dos!")).text) == "nobody_exposed"
    assert count_cards(table, exposed_player) == 2


async def test_concurrent_catches_apply_one_penalty(telegram_harness, exposed_game):
    table, exposed_player, *opponents = exposed_game
    await telegram_harness.advance_time(CALL_GRACE_SECONDS)
    answers = [opponent.enqueue_click(table.board, "Dos!") for opponent in opponents]
    await telegram_harness.wait_for_answers(answers)
    assert sorted(bool(answer.text) for answer in answers) == [False, True]
    # The penalty is applied when the exposed player's turn ends.
    while table.current_player is exposed_player:
        await table.play_move(
            exposed_player,
            table.state.definition.turn_rules.get_timeout_move(
                table.game.view(table.get_seat_index(exposed_player))
            ),
        )
    assert [event.amount for event in table.game.log if event.move.verb == "penalty"] == [2]


async def test_repeated_dos_presses_do_not_catch_opponent(telegram_harness, exposed_game):
    table, exposed_player, opponent, _ = exposed_game
    for _ in range(2 * int(CALL_GRACE_SECONDS + CATCH_COOLDOWN_SECONDS)):
        assert (await table.click_button(opponent, "Dos!")).text
        await telegram_harness.advance_time(0.5)
    await exposed_player.send_command("/dos", table.group)
    assert count_cards(table, exposed_player) == 2
    assert table.game.log[-1].move == Move("dos")


async def test_button_rendered_before_dos_call_remains_valid(telegram_harness, exposed_game):
    table, exposed_player, *_ = exposed_game
    hand, seat = table.get_hand(exposed_player), table.get_seat_index(exposed_player)
    move = next(m for m in table.game.legal_moves(seat) if m.verb not in ("dos", "catch"))
    step, button = table.game.step, await table.find_move_button(exposed_player, move)
    await telegram_harness.wait_for_answers(
        [exposed_player.enqueue_click(hand, "Dos!"), exposed_player.enqueue_click(hand, button)]
    )
    played_moves = [event.move for event in table.game.log if event.step > step]
    assert played_moves[:2] == [Move("dos"), move]


async def test_results_persist_across_restart_and_are_scoped_to_group(telegram_harness):
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.start_game(group, ann, bob, game="dos", setup_labels=["1 round"])
    await ann.send_command("/replay", group)
    assert find_error_code(ann.last_message.text) == "no_record"
    await table.play_to_end()
    winner = table.get_person(table.game.result.places.index(1))
    await telegram_harness.restart()

    await bob.send_command("/leaderboard DOS", group)
    first_row = group.last_message.text.splitlines()[1]
    assert first_row.startswith(f"1. {winner.name}")
    assert "1 game · 1 win" in first_row
    post_count = group.post_count
    await ann.click_button(group.last_message, "This month")
    assert group.last_message.find_button("✓ This month")
    assert group.post_count == post_count

    await bob.send_command("/replay", group)
    record = json.loads(group.last_message.file[1])
    assert engine.replay(record).position() == table.game.position()
    assert record["names"] == ["Ann", "Bob"]

    other_group = telegram_harness.telegram.create_group("Others", ann)
    await ann.send_command("/leaderboard dos", other_group)
    assert "Bob" not in other_group.last_message.text


async def test_restart_preserves_game_buttons_and_turn_time(telegram_harness):
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.start_game(group, ann, bob)
    await table.play_move()
    mover, position = table.current_player, table.game.position()
    hand, button = (
        table.get_hand(mover),
        await table.find_move_button(mover, table.suggest_move(mover)),
    )
    await telegram_harness.restart(downtime=3 * 3600)
    await telegram_harness.advance_time(59)
    assert table.game.position() == position
    assert not (await mover.click_button(hand, button)).text
    assert table.game.position() != position
    await table.play_to_end()
    table.assert_no_leaks()
    assert group.post_count == 2  # the board, and the result


async def test_a_move_typed_while_the_bot_was_down_is_played(telegram_harness):
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.start_game(group, ann, bob)
    mover, move = table.current_player, table.suggest_move(table.current_player)
    await telegram_harness.stop()
    mover.enqueue_command(table.format_move_command(move))
    await telegram_harness.restart(downtime=600)
    assert table.game.log[0].move == move


@pytest.mark.parametrize("supports_countdowns", [True, False])
async def test_turn_shows_countdown_if_server_supports_it(telegram_harness, supports_countdowns):
    telegram_harness.telegram.supports_countdowns = supports_countdowns
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.create_lobby(group, ann)
    await telegram_harness.advance_time(3)
    await table.click_button(bob, "join")
    await table.click_button(ann, "deal")
    deadline = telegram_harness.clock.now() + 60
    assert table.is_hand_current(table.current_player)
    assert (
        table.get_hand(table.current_player).countdown
        == table.board.countdown
        == (deadline if supports_countdowns else None)
    )


async def test_shared_invitation_starts_game_without_group(telegram_harness):
    ann, bob = (
        telegram_harness.telegram.create_user(name, started=False) for name in ("Ann", "Bob")
    )
    await ann.send_command("/play")
    await ann.send_command("/invite")
    share_url = urlsplit(ann.last_message.find_button("Share").url)
    assert share_url[:3] == ("https", "t.me", "/share/url")
    await bob.open_start_link(parse_qs(share_url.query)["url"][0])
    await ann.send_command("/deal")
    assert (
        telegram_harness.get_latest_table(ann).get_seat_index(bob) == 1
        and telegram_harness.get_latest_table(bob).game
    )
