"""Full games through the real Discord client, with every message checked for hidden cards."""

import json
from dataclasses import replace

import pytest
import simcord

import bot.config
import engine
from bot.app import open_app
from bot.features.tables.views import screens
from tests.support.discord.harness import (
    DiscordHarness,
    DiscordMember,
    get_move_callbacks,
    list_labels,
    open_discord_harness,
)
from tests.support.error_messages import find_error_code
from tests.support.leak_checks import find_cards

pytestmark = pytest.mark.usefixtures("no_logged_errors")


async def play_slash_move(member):
    """Check that autocomplete offers the best move, then send it as a slash command."""
    definition, move = member.harness.state.definition, member.suggest_move()
    text = definition.parser.format_move_arguments(move) if move.cards else ""
    assert not text or text in (await member.fetch_autocomplete(move.verb)).values()
    assert (
        await member.send_slash_command(
            "dos" if move.verb in definition.call_or_catch_verbs else move.verb, text
        )
        is None
    )


async def fetch_game_record(harness, member):
    (file,) = (await member.send_slash_command("replay")).attachments
    return json.loads(harness.backend.cdn.get(file["url"]))


async def test_two_player_durak_by_buttons_uses_one_board_and_one_hand_message_each():
    async with open_discord_harness(render_pictures=True) as harness:
        ann, bob = await harness.start_game("Ann", "Bob")

        async def check_hand_and_move(member):
            assert find_cards(" ".join(list_labels(member.hand))) == set(
                harness.game.hands[member.seat_index]
            )
            assert set(get_move_callbacks(member.hand)) == set(
                harness.game.legal_moves(member.seat_index)
            )
            assert len(member.hand.attachments) == len(harness.board.attachments) == 1
            assert await member.play_move() is None

        await harness.play_to_end(check_hand_and_move)
        assert harness.assert_no_leaks() > harness.game.step
        assert [len(harness.list_messages()), len(ann.dm_messages), len(bob.dm_messages)] == [
            1,
            1,
            1,
        ]
        assert list_labels(harness.board)[0] == list_labels(ann.hand)[0] == "Rematch"
        assert len(harness.list_requests("POST", "/users/@me/channels")) == 2

        await bob.click_button(bob.hand, "Rematch")
        assert harness.game.step == 0
        assert [list_labels(message) for message in harness.list_messages()] == [
            ["🎓 Review", "🔎 Fair deal?"],
            ["My hand", "Play here", "Join the rematch"],
        ]


@pytest.mark.parametrize("leak_location", ["text", "picture"])
async def test_harness_detects_injected_hand_leak(monkeypatch, leak_location):
    render_board = screens.render_board

    def render_leaking_board(table, view, site):
        screen = render_board(table, view)
        hand = view and screens.render_hand(table, 0, harness.state.get_view(0))
        if not hand:
            return screen
        return replace(
            screen,
            **{"caption": hand.lines} if leak_location == "text" else {leak_location: hand.picture},
        )

    monkeypatch.setattr(screens, "render_board", render_leaking_board)
    with pytest.raises(AssertionError, match="the group was sent the hidden cards"):
        async with open_discord_harness(render_pictures=True) as harness:
            await harness.start_game("Ann", "Bob")


async def test_six_player_durak_by_slash_commands_and_buttons():
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob", "Cat", "Dan", "Eve", "Fay")
        await harness.play_to_end(
            lambda member: (play_slash_move if member.seat_index % 2 else DiscordMember.play_move)(
                member
            )
        )
        assert len(harness.game.result.places) == 6
        assert harness.assert_no_leaks() > harness.game.step
        assert harness.list_messages(viewer=harness.add_member("Gus")) == [harness.board]


async def test_perevodnoy_game_records_transfers():
    async with open_discord_harness() as harness:
        ann, *_ = await harness.start_game("Ann", "Bob", "Cat", preset="Perevodnoy")

        async def play_preferring_transfer(member):
            legal = harness.game.legal_moves(member.seat_index)
            card_labels = [label for label in list_labels(member.hand) if label != "·"]
            assert len(set(card_labels)) == len(card_labels)
            await member.play_move(next((move for move in legal if move.verb == "transfer"), None))

        await harness.play_to_end(play_preferring_transfer)
        assert any("transfer" in move for move in (await fetch_game_record(harness, ann))["moves"])


async def test_podkidnoy_game_accepts_out_of_turn_throw_ins():
    async with open_discord_harness() as harness:
        members = await harness.start_game("Ann", "Bob", "Cat", preset="Podkidnoy")
        throw_ins = []

        async def play_preferring_throw_in(member):
            for other in members:
                available_moves = [
                    move for move in get_move_callbacks(other.hand) if move.verb == "attack"
                ]
                if available_moves and other.seat_index not in harness.game.waiting_on:
                    throw_ins.append(available_moves[0])
                    assert await other.play_move(available_moves[0]) is None
                    return
            await member.play_move()

        await harness.play_to_end(play_preferring_throw_in)
        assert throw_ins


async def test_a_team_game_is_lost_by_both_partners():
    async with open_discord_harness() as harness:
        members = await harness.start_game("Ann", "Bob", "Cat", "Dan", preset="No teams")
        await harness.play_to_end()
        assert harness.game.result.durak in ((0, 2), (1, 3))
        result_line = next(line for line in harness.board.content.splitlines() if "durak" in line)
        assert [m.seat_index for m in members if m.user.id in result_line] == list(
            harness.game.result.durak
        )


@pytest.mark.parametrize(
    ("names", "target", "play_move"),
    [
        (("Ann", "Bob"), "50", DiscordMember.play_move),
        (("Ann", "Bob", "Cat", "Dan"), "round", play_slash_move),
    ],
)
async def test_dos_game_completes_and_matches_its_replay(names, target, play_move):
    async with open_discord_harness() as harness:
        ann, *_ = await harness.create_lobby(*names, game="dos")
        await ann.click_button(
            harness.board, next(label for label in list_labels(harness.board) if target in label)
        )
        await ann.click_button(harness.board, "Deal")
        await harness.play_to_end(play_move)
        assert harness.assert_no_leaks() > harness.game.step
        assert (
            engine.replay(await fetch_game_record(harness, ann)).position()
            == harness.game.position()
        )


async def play_until_exposed(harness):
    """Play DOS without calls until a player is exposed.

    Return the exposed player and the opponent.
    """
    members = await harness.start_game("Ann", "Bob", game="dos")

    async def play_without_calling(member):
        view = harness.state.get_view(member.seat_index)
        legal = tuple(move for move in view.legal if move.verb not in ("dos", "catch"))
        await member.play_move(engine.suggest(replace(view, legal=legal), "normal", 0))

    await harness.play_to_end(play_without_calling, until=lambda: any(harness.game.exposed))
    return sorted(members, key=lambda member: not harness.game.exposed[member.seat_index])


def list_race_verbs(harness):
    return [event.move.verb for event in harness.game.log if event.move.verb in ("dos", "catch")]


async def test_repeated_dos_presses_do_not_beat_timely_call():
    async with open_discord_harness() as harness:
        exposed, opponent = await play_until_exposed(harness)
        for _ in range(10):
            notice = await opponent.click_button(harness.board, "Dos!")
            assert notice.is_ephemeral and find_error_code(notice.content) == "too_early"
            await harness.advance_time(0.5)
        assert await exposed.click_button(exposed.hand, "Dos!") is None
        assert list_race_verbs(harness) == ["dos"]


async def test_player_without_call_is_caught_after_grace_period():
    async with open_discord_harness() as harness:
        exposed, opponent = await play_until_exposed(harness)
        await harness.advance_time(4)
        assert await opponent.send_slash_command("dos") is None
        assert (await exposed.click_button(harness.board, "Dos!")).is_ephemeral
        assert list_race_verbs(harness) == ["catch"]


async def test_game_is_playable_through_ephemeral_hand_with_closed_dms():
    async with open_discord_harness() as harness:
        ann, bob = harness.add_member("Ann"), harness.add_member("Bob")
        bob.close_dms()
        await ann.send_slash_command("play")
        await bob.click_button(harness.board, "Join")
        await ann.click_button(harness.board, "Deal")
        assert f"<@{bob.user.id}>: tap My hand" in harness.board.content
        hand = await bob.click_button(harness.board, "My hand")

        async def play_after_delay(member):
            # Each of Bob's interactions renews the token, so the message stays editable beyond 15
            # minutes.
            await harness.env.advance_time(60)
            await member.play_move()

        await harness.play_to_end(play_after_delay)
        assert harness.game.step > 15
        assert bob.ephemeral_messages == [hand] and list_labels(hand)[0] == "Rematch"
        assert harness.list_messages(viewer=ann) == [harness.board] and not bob.dm_messages
        assert len(harness.list_requests("POST", f"/channels/{bob.dm_channel.id}/")) <= 2

        await bob.click_button(hand, "Rematch")
        assert find_cards(bob.hand.content) >= set(harness.game.hands[bob.seat_index])


async def test_restart_preserves_game_buttons_and_leaderboard(tmp_path):
    async with open_discord_harness(tmp_path / "games.db") as harness:
        ann, bob = await harness.start_game("Ann", "Bob")
        await harness.play_to_end(until=lambda: harness.game.step > 4 and harness.game.table)
        assert find_error_code((await ann.send_slash_command("replay")).content) == "no_record"
        position, mover = harness.game.position(), harness.current_player
        old_button = get_move_callbacks(mover.hand)[mover.suggest_move()]

        await harness.restart(downtime=3600)
        await harness.advance_time(30)
        assert harness.game.position() == position
        assert await mover.send_callback(mover.hand, old_button) is None
        assert harness.game.position() != position
        await harness.play_to_end()
        assert [len(harness.list_messages()), len(ann.dm_messages), len(bob.dm_messages)] == [
            1,
            1,
            1,
        ]
        assert len(harness.list_requests("POST", "/users/@me/channels")) == 2

        winner, durak = (ann, bob) if harness.game.result.durak == (1,) else (bob, ann)
        await harness.restart()
        leaderboard_message = await durak.send_slash_command("leaderboard")
        first, second = leaderboard_message.content.splitlines()[1:3]
        assert not leaderboard_message.is_ephemeral
        assert winner.name in first and "1 win" in first and durak.name in second

        await ann.click_button(leaderboard_message, "DOS")
        assert "Nobody is on it yet" in leaderboard_message.content


async def test_player_with_invite_code_plays_entirely_in_dms():
    async with open_discord_harness() as harness:
        ann, bob = harness.add_member("Ann"), harness.add_member("Bob")
        await ann.send_slash_command("play", where=ann.dm_channel)
        code = harness.state.table.enrollment.invite_code
        assert f"/join {code}" in (await ann.click_button(ann.hand, "Invite")).content
        await bob.send_slash_command("join", code.lower(), where=bob.dm_channel)
        await bob.click_button(bob.hand, "Deal")
        await harness.play_to_end()
        assert list_labels(ann.hand)[0] == list_labels(bob.hand)[0] == "Rematch"
        assert not harness.list_messages(viewer=bob)


async def test_documented_embedding_plays_computer_on_system_clock(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text('database = "games.db"\n')
    async with (
        open_app(bot.config.load(path)) as app,
        # simcord waits for every sleep that ends within `settle_timeout`. The value is longer than
        # a sequence of computer moves and shorter than the reminder delay.
        simcord.run(app.discord_client(), settle_timeout=15) as env,
    ):
        harness = DiscordHarness(app, None, env)
        ann = harness.add_member("Ann")
        for name in ("play", "addbot", "deal"):
            await ann.send_slash_command(name)
        first = next(iter(get_move_callbacks(ann.hand).values()))
        await ann.actor.user.click(ann.dm_channel.history()[0], custom_id=first)
        assert harness.state.table.seats[1].activity.move_count and get_move_callbacks(ann.hand)

        await env.advance_time(40)
        assert not harness.state.table.seats[0].status.missed_turn_count
        await env.advance_time(25)
        assert harness.state.table.seats[0].status.missed_turn_count == 1

        for _ in range(200):
            if harness.game.result:
                break
            if ann.suggest_move() in (available_moves := get_move_callbacks(ann.hand)):
                ann.emit_callback(ann.hand, available_moves[ann.suggest_move()])
            await env.advance_time(10)
        await env.advance_time(10)
        assert list_labels(harness.board)[0] == list_labels(ann.hand)[0] == "Rematch"
        assert harness.assert_no_leaks() > 20
