"""Test rapid clicks, forced moves, countdowns, results and moves typed without a slash."""

import pytest

from bot.commands.callback_data import CallbackData
from bot.delivery.sender import RateLimitError
from bot.features.tables.models import TURN_WARNING_SECONDS, Stage
from tests.support.app_harness import build_deck, get_plain_text, get_reply_text, list_labels
from tests.support.leak_checks import find_cards
from tests.support.positions import parse_cards

# Hearts are trumps, and Bob has the lowest.
ANN_HAND, BOB_HAND = "8C JC 7H 10D 7S AH", "7C 7D 9D QS KS 6H"
DEAL = build_deck(ANN_HAND, BOB_HAND, then="9H")


@pytest.fixture
def deal_game(harness, ann, bob, stack_deck):
    async def deal_game(*settings):
        stack_deck(DEAL)
        await harness.start_game(ann, bob, settings=settings)

    return deal_game


def list_played_moves(harness):
    return [str(event.move) for event in harness.state.game.log]


def get_countdown_deadlines(screen):
    return {span.target for span in screen.spans if isinstance(span.target, float)}


async def test_distinct_taps_on_one_screen_apply_and_duplicate_is_ignored(harness, bob, deal_game):
    await deal_game("preset=1")
    hand = bob.hand
    for card in ("7♣", "7♣", "7♦"):
        assert not (await bob.click_button(card, hand)).screen
        await harness.advance_time(0.2)
    assert list_played_moves(harness) == ["attack 7C", "attack 7D"]


async def test_illegal_second_card_returns_rule_error(harness, bob, deal_game):
    await deal_game()
    hand = bob.hand
    await bob.click_button("7♣", hand)
    assert (await bob.click_button("7♦", hand)).error_code == "wait_for_defence"


async def test_forced_move_is_labelled_and_late_tap_is_accepted(harness, ann, bob, deal_game):
    await deal_game("forced=1")
    await bob.play_move("attack 9D")
    await ann.play_move("defend 10D on 9D")
    hand = bob.hand
    assert "⏩" in hand.text and "Your move" not in hand.text
    await harness.advance_time(0.7)
    assert list_played_moves(harness)[-1] != "beat_off", (
        "an instant pass reveals that Bob holds no 9 or 10"
    )
    await harness.advance_time(1)
    assert list_played_moves(harness)[-1] == "beat_off"
    assert not (await bob.click_button("Pass", hand)).screen


async def test_tap_skips_forced_move_delay(harness, ann, bob, deal_game):
    await deal_game("forced=1")
    await bob.play_move("attack 9D")
    await ann.play_move("defend 10D on 9D")
    assert not (await bob.click_button("Pass", bob.hand)).screen
    assert list_played_moves(harness)[-1] == "beat_off"


async def test_forced_move_has_no_delay_against_computers(harness, ann):
    await harness.start_game(ann, computers=1, settings=["forced=1"])
    pending_forced_moves = []

    def record_forced_move(state):
        pending_forced_moves.append(
            harness.get_current_player() and state.definition.turn_rules.get_forced_move(ann.view)
        )

    state = await harness.play_until(record_forced_move)
    assert not any(pending_forced_moves)
    assert (
        "forced"
        in (await harness.app.repositories.ratings.find_record(state.table.location.chat_id))[
            "origins"
        ]
    )


async def test_deal_notifies_players_and_explains_who_leads(harness, ann, bob):
    await harness.create_lobby(ann, bob)
    harness.sender.calls.clear()
    await ann.send_command("/deal")
    notified_recipients = {
        call.recipient
        for call in harness.sender.calls
        if call.method == "post" and call.screen.should_notify
    }
    assert notified_recipients >= {ann.user, bob.user}
    leader = harness.get_current_player()
    lowest_trump = next(card for card in leader.view.hand if card.suit == leader.view.trump)
    assert find_cards(leader.hand.caption[0]) == {lowest_trump}
    for screen in ((bob if leader is ann else ann).hand, harness.board):
        assert f"{leader.name} has the lowest trump" in get_plain_text(screen)
        assert lowest_trump not in find_cards(screen.text)
    assert len(harness.sender.list_messages(ann.user)) == 1, "the lobby message was not deleted"


async def test_a_turn_counts_down_with_no_edits_and_warns_once(harness, bob, deal_game):
    await deal_game("turn=60")
    deadline = harness.clock.now() + 60
    assert get_countdown_deadlines(bob.hand) == get_countdown_deadlines(harness.board) == {deadline}
    await harness.advance_time(60 - TURN_WARNING_SECONDS - 1)
    harness.sender.calls.clear()
    await harness.advance_time(TURN_WARNING_SECONDS)
    (warning,) = (call for call in harness.sender.calls if call.method != "delete")
    assert (warning.method, warning.recipient, warning.time) == (
        "post",
        bob.user,
        deadline - TURN_WARNING_SECONDS,
    )
    assert warning.screen.should_notify and str(TURN_WARNING_SECONDS) in warning.screen.text


async def test_delayed_hand_shows_full_turn_countdown(harness, ann, bob, deal_game):
    await deal_game("turn=60")
    unblocked_at = harness.clock.now() + 10
    harness.sender.get_injected_error = lambda _, recipient: (
        RateLimitError(10) if harness.clock.now() < unblocked_at else None
    )
    await bob.play_move("attack 7C")
    await harness.advance_time(15)
    assert (
        get_countdown_deadlines(ann.hand)
        == get_countdown_deadlines(harness.board)
        == {unblocked_at + 60}
    )


async def test_no_countdown_without_turn_limit(bob, deal_game):
    await deal_game("turn=0")
    assert not get_countdown_deadlines(bob.hand)


async def test_result_is_a_new_notifying_message_with_seed_button(harness, ann, bob):
    await harness.start_game(ann, bob)
    board_ref = harness.sender.get_latest_message(harness.group)[0]
    state = await harness.finish_game()
    ((ref, result),) = harness.sender.list_messages(harness.group)
    assert ref != board_ref and result.should_notify and "Rematch" in list_labels(result)
    (durak,) = state.game.result.durak
    assert find_cards("\n".join(result.caption)) == set(state.game.hands[durak])
    assert [span.target for span in result.spans] == [state.table.seats[durak].user]
    assert state.deal["seed"] not in result.text
    assert state.deal["seed"] in get_reply_text(await harness.add_player("Eve").click_button("🔎"))


@pytest.mark.parametrize(("last_cards", "six_count"), [("6C 6D", 2), ("7C 7D", 0)])
async def test_epaulettes_are_shown_and_counted(
    harness, ann, bob, deal_game, last_cards, six_count
):
    await deal_game()
    vars(harness.state.game).update(
        hands=(parse_cards("7S 8S 9S"), parse_cards(last_cards)), stock=()
    )
    await bob.play_move(f"attack {last_cards[:2]}")
    await ann.play_move("take")
    await bob.play_move(f"attack {last_cards[3:]}")
    assert harness.table.stage is Stage.OVER
    assert (bob.seat.score.epaulette_count, ann.seat.score.epaulette_count) == (six_count, 0)
    assert ("🎖" in harness.board.text) == bool(six_count)
    assert (
        f"Pogony pinned on others: {six_count}" in get_reply_text(await bob.send_command("/stats"))
    ) == bool(six_count)


@pytest.mark.parametrize("method", ["tap", "/show 7♥", "показываю 7ч"])
async def test_show_trump_works_by_tap_or_text(harness, ann, bob, deal_game, method):
    await deal_game("preset=2", "rule=show_trump:1")
    await bob.play_move("attack 7C")
    if method == "tap":
        await ann.click_button("7♥…", ann.hand)
        await ann.click_button("Show", ann.hand)
    else:
        await ann.send_private_command(method, has_slash=method.startswith("/"))
    assert list_played_moves(harness)[-1] == "show 7H" and "7H" in ann.view.hand
    assert harness.get_current_player() is bob and "7H" in find_cards(bob.hand.text)


@pytest.mark.parametrize(
    ("settings", "is_recorded"),
    [
        (["preset=2"], False),
        (["rule=show_trump:1"], False),
        (["preset=2", "rule=show_trump:1"], True),
    ],
)
async def test_record_includes_show_trump_only_when_effective(
    harness, ann, bob, settings, is_recorded
):
    await harness.start_game(ann, bob, settings=settings)
    assert ("show_trump" in harness.state.deal["rules"]) == is_recorded


async def test_teams_option_combines_with_preset(harness, ann):
    await harness.start_game(ann, computers=3, settings=["rule=teams:1", "preset=2"])
    rules = harness.state.game.rules
    assert (rules.teams, rules.transfer, rules.throw_in) == (True, True, "free")


@pytest.mark.parametrize(("locale", "throw_in"), [("ru", "free"), ("en", None), ("fa", None)])
async def test_russian_group_defaults_to_podkidnoy_until_overridden(harness, locale, throw_in):
    host = harness.add_player("Host", locale=locale)
    await harness.create_lobby(host, computers=1)
    assert harness.table.settings.rules.get("throw_in") == throw_in
    await host.send_callback(str(CallbackData("set", harness.table.id, "preset=0")))
    for line in ("/deal", "/stop", "/play"):
        await host.send_command(line)
    assert harness.table.stage is Stage.LOBBY
    assert harness.table.settings.rules.get("throw_in", "in_turn") == "in_turn"


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("беру", "take"),
        ("Take!", "take"),
        ("7♥", "defend 7H on 7C"),
        ("هفت دل", "defend 7H on 7C"),
        ("۷ دل", "defend 7H on 7C"),
        ("валет треф", "defend JC on 7C"),
    ],
)
async def test_dm_move_needs_no_slash(harness, ann, bob, deal_game, text, move):
    await deal_game()
    await bob.play_move("attack 7C")
    assert not (await ann.send_private_command(text, has_slash=False)).screen
    assert list_played_moves(harness)[-1] == move
    if move != "take":
        await bob.send_private_command("бито", has_slash=False)
        assert list_played_moves(harness)[-1] == "beat_off"


@pytest.mark.parametrize("text", ["привет", "take your time", "سلام خوبی؟", "I am back at 7"])
async def test_non_move_text_gets_one_line_error_and_plays_no_move(
    harness, ann, bob, deal_game, text
):
    await deal_game()
    await bob.play_move("attack 7C")
    reply = await ann.send_private_command(text, has_slash=False)
    assert reply.error_code == "not_understood" and "\n" not in reply.screen.text
    assert list_played_moves(harness) == ["attack 7C"]


async def test_russian_ranks_appear_in_text_buttons_and_pictures(harness, stack_deck):
    stack_deck(DEAL)
    ann, bob = (harness.add_player(name, locale="ru") for name in ("Аня", "Боря"))
    await harness.start_game(ann, bob)
    assert "В♣" in ann.hand.text and {"(В♣)", "(Т♥)"} <= set(list_labels(ann.hand))
    assert {hand_card.face.rank_label for hand_card in bob.hand.picture.hand} >= {"Д", "К"}
