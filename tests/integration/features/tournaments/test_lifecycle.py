"""Test the tournament lifecycle through player commands."""

import json

import pytest

import engine
from bot.commands.callback_data import CallbackData
from bot.core import Channel
from bot.delivery.sender import RateLimit, RateLimits
from bot.features.tables.models import Stage
from bot.features.tables.scheduler import DeadlineScheduler
from bot.features.tournaments import scoring
from bot.features.tournaments.director import OVERTIME_SECONDS, RETENTION_SECONDS
from bot.features.tournaments.models import MAX_ENTRANTS
from bot.features.tournaments.operations import SIGN_UP_TIMEOUT_SECONDS
from bot.features.tournaments.pairing import DEAL_DELAY_SECONDS
from tests.support.app_harness import (
    AppHarness,
    get_plain_text,
    get_reply_text,
    is_error_reply,
    list_labels,
)
from tests.support.tournament_driver import TournamentDriver


@pytest.mark.parametrize("game", ["durak", "dos"])
async def test_group_gets_one_standings_message_and_one_podium(harness, tournament_driver, game):
    players = await tournament_driver.start_tournament(8, f"{game} 10")
    assert [len(table.seats) for table in tournament_driver.active_tables] == [4, 4]
    await tournament_driver.advance_round()
    assert [entry.table_number for entry in tournament_driver.tournament.active_pairings] == [3, 4]
    await tournament_driver.end_tournament()

    posts = [
        call
        for call in harness.sender.calls
        if call.recipient == harness.group and call.method == "post"
    ]
    standings, podium = (screen for _, screen in harness.sender.list_messages(harness.group))
    assert len(posts) == 2 and not standings.rows and podium.should_notify
    ranked_players = sorted(players, key=lambda player: tournament_driver.get_standing(player).rank)
    assert [line.split()[1] for line in standings.lines[1:]] == [
        entry.name for entry in ranked_players
    ]
    assert [step.name for step in podium.picture.steps[:3]] == [
        entry.name for entry in ranked_players[:3]
    ]
    assert all(tournament_driver.get_standing(entry).game_count == 2 for entry in players)
    assert not harness.app.tables.by_id


async def test_games_are_rated_and_winner_title_persists(harness, tournament_driver):
    players = await tournament_driver.start_tournament(4)
    await tournament_driver.end_tournament()
    is_winner_by_name = {p.name: tournament_driver.get_standing(p).rank == 1 for p in players}
    await harness.advance_time(RETENTION_SECONDS)
    await harness.restart()
    assert (
        not harness.app.tournaments.by_id
        and True in is_winner_by_name.values()
        and False in is_winner_by_name.values()
    )
    assert get_reply_text(await players[0].send_command("/leaderboard dos")).count("1 game") == 4
    for player in players:
        for channel in (harness.group, None):
            assert (
                "Tournaments won: 1" in get_reply_text(await player.send_command("/stats", channel))
            ) == is_winner_by_name[player.name]
        assert "Tournaments" not in get_reply_text(
            await player.send_command("/stats", Channel("chat", "-2"))
        )


async def test_each_player_is_notified_of_deal_and_rank(harness, tournament_driver):
    players = await tournament_driver.start_tournament(4)
    [table] = tournament_driver.active_tables
    assert all(
        p.hand.should_notify and p.hand is not tournament_driver.get_private_status(p)
        for p in players
    )
    call_count = len(harness.sender.calls)
    await tournament_driver.finish_games()
    posted = {
        call.recipient: call.screen
        for call in harness.sender.calls[call_count:]
        if call.method == "post"
    }
    for player in players:
        placing = tournament_driver.get_standing(player)
        assert posted[player.user].should_notify
        assert f"{placing.rank} of 4" in get_plain_text(
            status_screen := tournament_driver.get_private_status(player)
        )
        assert (
            get_plain_text(status_screen).count(
                f"{placing.points:+}".replace("-", "−").replace("+0", "0")
            )
            >= 2
        )
        assert not [
            label
            for _, s in player.sender.list_messages(player.user)
            for label in list_labels(s)
            if "Rem" in label
        ]
    assert (await players[0].send_callback(str(CallbackData("rematch", table.id)))).error_code


async def test_one_tables_result_sends_nothing_to_the_players_of_another(
    harness, tournament_driver
):
    await tournament_driver.start_tournament(8)
    await tournament_driver.advance_round()
    first, second = tournament_driver.active_tables
    call_count = len(harness.sender.calls)
    await tournament_driver.finish_games(first)
    other_users = {player.user for player in tournament_driver.list_players_at(second)}
    assert not [call for call in harness.sender.calls[call_count:] if call.recipient in other_users]


async def test_late_entrant_starts_at_zero_and_joins_next_deal(harness, tournament_driver):
    await tournament_driver.start_tournament(4, "durak")
    late_player = harness.add_player("Late")
    await late_player.click_button("Join", tournament_driver.standings_screen)
    assert (
        tournament_driver.get_standing(late_player).points == 0
        and len(tournament_driver.active_tables) == 1
    )
    await tournament_driver.advance_round()
    assert [len(table.seats) for table in tournament_driver.active_tables] == [5]


async def test_resting_player_finishes_game_and_is_paired_after_rejoining(
    harness, tournament_driver
):
    ann, *_ = await tournament_driver.start_tournament(4)
    await ann.click_button("Rest", tournament_driver.standings_screen)
    assert not ann.seat.status.has_forfeited
    await tournament_driver.advance_round()
    assert ann not in tournament_driver.list_players_at(
        tournament_driver.active_tables[0]
    ) and "resting" in get_plain_text(tournament_driver.standings_screen)
    await ann.click_button("Join", tournament_driver.get_private_status(ann))
    await tournament_driver.advance_round()
    assert ann in tournament_driver.list_players_at(tournament_driver.active_tables[0])


@pytest.mark.parametrize("source", ["the group", "private", "the table's own button"])
async def test_leaving_player_ranks_last_and_is_unpaired_until_game_ends(
    harness, tournament_driver, source
):
    ann, *_ = await tournament_driver.start_tournament(4)
    [table] = tournament_driver.active_tables
    if source == "the table's own button":
        await ann.send_callback(str(CallbackData("leave", table.id)))
    else:
        await ann.send_command("/leave", harness.group if source == "the group" else None)
    assert tournament_driver.get_entrant(ann).has_left and not tournament_driver.is_organizer(ann)
    for player in (ann, harness.add_player("Late")):
        await player.send_command("/join")
    await harness.advance_time(DEAL_DELAY_SECONDS)
    assert [open_table.id for open_table in tournament_driver.active_tables] == [table.id]
    assert (
        tournament_driver.tournament.find_active_pairing(tournament_driver.get_entrant(ann)) is None
    )
    await tournament_driver.finish_games()
    assert tournament_driver.get_standing(ann).points == -scoring.MAX_GAME_POINTS
    await harness.advance_time(DEAL_DELAY_SECONDS)
    assert any(
        ann in tournament_driver.list_players_at(open_table)
        for open_table in tournament_driver.active_tables
    )


async def test_leave_button_needs_confirmation_only_if_it_forfeits(harness, tournament_driver):
    ann, bob, *_ = await tournament_driver.start_tournament(4)
    prompt = (await ann.click_button("Leave", tournament_driver.standings_screen)).screen
    assert not tournament_driver.get_entrant(ann).has_left and prompt.address == ann.user
    await ann.click_button("and lose", prompt)
    assert tournament_driver.get_entrant(ann).has_left
    await tournament_driver.finish_games()
    await bob.click_button("Leave", tournament_driver.standings_screen)
    assert tournament_driver.get_entrant(bob).has_left


@pytest.mark.parametrize("has_moved", [True, False])
async def test_two_player_game_is_won_when_opponent_leaves(harness, tournament_driver, has_moved):
    await tournament_driver.start_tournament(5, "dos")
    [table] = [item for item in tournament_driver.active_tables if len(item.seats) == 2]
    remaining_player = harness.get_current_player(harness.app.tables.by_id[table.id])
    [leaving_player] = [
        item for item in tournament_driver.list_players_at(table) if item is not remaining_player
    ]
    if has_moved:
        await remaining_player.play_move()
    await leaving_player.send_command("/leave")
    if not has_moved:
        assert not tournament_driver.tournament.has_results
        await remaining_player.play_move()
    assert [
        tournament_driver.get_standing(item).points for item in (remaining_player, leaving_player)
    ] == [scoring.MAX_GAME_POINTS, -scoring.MAX_GAME_POINTS]


async def test_join_takes_a_seat_back_from_the_computer(harness, tournament_driver):
    await tournament_driver.start_tournament(4, "durak")
    [table] = tournament_driver.active_tables
    idle_player = harness.get_current_player(harness.app.tables.by_id[table.id])
    while not idle_player.seat.status.is_away:
        mover = harness.get_current_player(idle_player.state)
        await (harness.advance_time(20) if mover in (idle_player, None) else mover.play_move())
    await idle_player.click_button("Join", tournament_driver.standings_screen)
    assert not idle_player.seat.status.has_forfeited


async def test_nobody_has_a_rank_until_a_game_has_counted(harness, tournament_driver):
    ann, *_ = await tournament_driver.start_tournament(4)
    assert not [line for line in tournament_driver.standings_screen.lines if line.startswith("1.")]
    assert " of 4" not in get_reply_text(
        await ann.click_button("My place", tournament_driver.standings_screen)
    )
    await tournament_driver.finish_games()
    assert tournament_driver.standings_screen.lines[1].startswith("1.")


async def test_entrant_cannot_stop_pause_or_kick(harness, tournament_driver):
    _, bob, *_ = await tournament_driver.start_tournament(4)
    [table] = tournament_driver.active_tables
    for channel in (harness.group, None):
        assert (await bob.send_command("/stop", channel)).error_code == "not_opener"
        assert (await bob.send_command("/pause", channel)).error_code == "not_in_tournament"
        assert (await bob.send_command("/kick Ann", channel)).error_code == "no_kicking"
    assert (
        await bob.send_callback(str(CallbackData("stop", table.id, "now")))
    ).error_code == "not_opener"
    assert [
        (open_table.id, open_table.is_paused) for open_table in tournament_driver.active_tables
    ] == [(table.id, False)]


async def test_a_game_that_all_agree_to_end_scores_nothing(harness, tournament_driver):
    players = await tournament_driver.start_tournament(4)
    for player in players:
        await player.send_command("/cancel")
    assert {
        (
            tournament_driver.get_standing(entry).points,
            tournament_driver.get_standing(entry).game_count,
        )
        for entry in players
    } == {(0, 0)}
    await harness.advance_time(DEAL_DELAY_SECONDS)
    assert [entry.table_number for entry in tournament_driver.tournament.active_pairings] == [2]


async def test_inactive_players_are_marked_resting_and_not_paired(harness, tournament_driver):
    players = await tournament_driver.start_tournament(4, "durak")
    await harness.advance_time(20 * 60)
    assert (
        len(tournament_driver.tournament.pairings) == 1
        and not tournament_driver.tournament.active_pairings
    )
    assert all(tournament_driver.get_entrant(player).is_sitting_out for player in players)


async def test_nothing_is_dealt_after_the_deadline_and_the_last_game_counts(
    harness, tournament_driver
):
    ann, *_ = await tournament_driver.start_tournament(4, "dos 10")
    await harness.restart(downtime=600 + OVERTIME_SECONDS)
    assert (await harness.add_player("Late").send_command("/join")).error_code == "last_games"
    assert tournament_driver.tournament.stage is Stage.PLAYING and "Join" not in list_labels(
        tournament_driver.standings_screen
    )
    await tournament_driver.advance_round()
    assert (
        tournament_driver.tournament.stage is Stage.OVER
        and tournament_driver.get_standing(ann).game_count == 1
    )


async def test_unfinished_game_is_closed_after_overtime(harness, tournament_driver):
    await tournament_driver.start_tournament(4, "dos 10")
    harness.app.services[DeadlineScheduler].stop()  # Simulate players who never time out.
    await harness.advance_time(600 + OVERTIME_SECONDS - 1)
    assert tournament_driver.active_tables
    await harness.advance_time(1)
    assert not tournament_driver.active_tables and tournament_driver.tournament.stage is Stage.OVER


async def test_the_time_left_counts_down(harness, tournament_driver):
    await tournament_driver.start_tournament(4, "dos 30")
    assert "30 min" in get_plain_text(tournament_driver.standings_screen)
    await harness.advance_time(125)
    assert "28 min" in get_plain_text(tournament_driver.standings_screen)


async def test_ending_requires_organizer_or_moderator_and_confirmation(harness, tournament_driver):
    _, bob, *_ = await tournament_driver.start_tournament(4)
    admin = harness.add_player("Admin", admin=True)
    assert (
        await bob.click_button("End it", tournament_driver.standings_screen)
    ).error_code == "not_opener"
    prompt = (await admin.send_command("/stop")).screen
    assert (await bob.click_button("End", prompt)).error_code == "not_opener"
    assert tournament_driver.tournament.is_dealing(harness.clock.now())
    await admin.click_button("End", prompt)
    assert tournament_driver.active_tables and not tournament_driver.tournament.is_dealing(
        harness.clock.now()
    )
    await tournament_driver.finish_games()
    assert tournament_driver.tournament.stage is Stage.OVER


@pytest.mark.parametrize("scenario", ["called off", "left", "never started"])
async def test_abandoned_sign_up_allows_new_tournament(harness, tournament_driver, scenario):
    [ann] = await tournament_driver.register_players(1)
    if scenario == "never started":
        await harness.advance_time(SIGN_UP_TIMEOUT_SECONDS)
    else:
        await (
            tournament_driver.end_tournament()
            if scenario == "called off"
            else ann.send_command("/leave")
        )
    assert (
        tournament_driver.tournament.stage is Stage.OVER
        and len(harness.sender.list_messages(harness.group)) == 1
    )
    assert not (await ann.send_command("/tournament")).error_code


async def test_unreachable_entrant_is_not_ready_until_dm_is_opened(harness, tournament_driver):
    ann, *_ = await tournament_driver.register_players(3)
    unreachable_player = harness.add_player("Shy")
    harness.sender.unreachable.add(unreachable_player.user)
    assert (await unreachable_player.click_button("Join", tournament_driver.standings_screen)).url
    assert is_error_reply(await ann.send_command("/deal"), "too_few_entrants", "Ready: 3")
    assert "Shy: tap Join" in get_plain_text(tournament_driver.standings_screen)
    harness.sender.unreachable.clear()
    assert not (await unreachable_player.send_private_command("/start tournament")).screen
    assert (
        tournament_driver.get_private_status(unreachable_player)
        and not (await ann.send_command("/deal")).error_code
    )


async def test_player_with_closed_dm_is_notified_and_plays_in_group(harness, tournament_driver):
    ann, *_ = await tournament_driver.register_players(3)
    unreachable_player = harness.add_player("Shy")
    harness.sender.unreachable.add(unreachable_player.user)
    await unreachable_player.send_command("/join", supports_ephemeral=True)
    await ann.send_command("/deal")
    [mention] = [s for _, s in harness.sender.list_messages(harness.group) if s.spans]
    assert [span.target for span in mention.spans] == [unreachable_player.user]
    assert (
        await unreachable_player.click_button("My hand", mention, supports_ephemeral=True)
    ).hand_table_id == tournament_driver.active_tables[0].id
    await tournament_driver.finish_games()
    [mention] = [s for _, s in harness.sender.list_messages(harness.group) if s.spans]
    assert f"{tournament_driver.get_standing(unreachable_player).rank} of 4" in get_plain_text(
        mention
    )


async def test_tables_use_chat_rules_without_teams_and_with_turn_limit(
    harness, tournament_driver, ann, bob
):
    settings = ["rule=transfer:1", "rule=teams:1", "turn=0"]
    await harness.start_game(ann, bob, computers=2, settings=settings)
    await ann.send_command("/stop")
    await tournament_driver.start_tournament(6, "")
    assert len(tournament_driver.active_tables) == 2
    for table in tournament_driver.active_tables:
        assert table.settings.rules == {"transfer": True, "teams": False}
        assert table.settings.turn_settings.turn_seconds == 60


async def test_language_change_updates_standings_and_player_status(harness, tournament_driver):
    ann, *_ = await tournament_driver.start_tournament(4)
    await harness.add_player("Admin", admin=True).send_callback(
        str(CallbackData("chat", text="language=ru")), harness.group
    )
    await ann.send_callback(str(CallbackData("mine", text="language=fa")))
    assert "Турнир" in tournament_driver.standings_screen.title
    assert any("تورنمنت" in screen.title for _, screen in harness.sender.list_messages(ann.user))


async def test_max_entrants_fit_message_and_group_rate_limit(no_logged_errors):
    rate_limits = RateLimits(group=(RateLimit(1, 1), RateLimit(20, 60)), board_edit_seconds=4)
    async with AppHarness(rate_limits=rate_limits) as harness:
        tournament_driver, players = (
            TournamentDriver(harness),
            [harness.add_player("😀" * 13 + f"_{n}") for n in range(MAX_ENTRANTS)],
        )
        await players[0].send_command("/tournament dos")
        for player in players[1:]:
            await player.send_command("/join")
            await harness.advance_time(0.25)
        assert is_error_reply(
            await harness.add_player("Late").send_command("/join"), "tournament_full", "64"
        )
        await players[0].send_command("/deal")
        await harness.advance_time(4)
        assert [len(table.seats) for table in tournament_driver.active_tables] == [4] * 16
        assert len([call for call in harness.sender.calls if call.recipient == harness.group]) <= 6
        assert "40 more" in get_plain_text(tournament_driver.standings_screen)
        await tournament_driver.finish_games(tournament_driver.active_tables[0])
        rank = tournament_driver.get_standing(players[-1]).rank
        assert f"{rank} of 64" in get_reply_text(
            await players[-1].click_button("My place", tournament_driver.standings_screen)
        )


async def test_game_and_duration_are_parsed_in_any_spelling(tournament_driver, ann):
    spellings = [
        ("", "durak", 60),
        ("DOS", "dos", 60),
        ("45", "durak", 45),
        ("45 dos", "dos", 45),
        ("dos, 45min!", "dos", 45),
        ("дос 45 минут", "dos", 45),
        ("دز ۴۵ دقیقه", "dos", 45),
        ("durak 1.5h", "durak", 90),
        ("2 часа", "durak", 120),
        ("dos-45", "dos", 45),
    ]
    for group_number, (arguments, game_type, minutes) in enumerate(spellings, 1):
        assert not (
            await ann.send_command(f"/tournament {arguments}", Channel("chat", f"-{group_number}"))
        ).error_code
        assert (
            tournament_driver.tournament.game_type,
            tournament_driver.tournament.duration_minutes,
        ) == (game_type, minutes), arguments


async def test_invalid_input_returns_actionable_error(harness, tournament_driver, ann, bob):
    for arguments in ("0", "9", "241", "-30", "dos -30", "9" * 190, "5 hours"):
        assert is_error_reply(
            await ann.send_command(f"/tournament {arguments}"), "tournament_length", "10 to 240"
        )
    for arguments in ("chess", "dos 30 40", "30 days", "1e9"):
        assert is_error_reply(
            await ann.send_command(f"/tournament {arguments}"), "tournament_words", "/tournament"
        )
    assert (await ann.send_private_command("/tournament")).error_code == "tournament_in_group"
    assert not harness.app.tournaments.by_id

    await ann.send_command("/tournament")
    assert is_error_reply(await bob.send_command("/tournament"), "tournament_open", "/join")
    topic = Channel("chat", "-1", "7")
    assert is_error_reply(
        await bob.send_command("/tournament", topic), "tournament_elsewhere", "/join"
    )
    assert is_error_reply(await ann.send_command("/deal"), "too_few_entrants", "/play")
    for command in ("/deal", "/leave", "/hand"):
        assert is_error_reply(await bob.send_command(command), "not_entered", "/join")
    forged_data = str(CallbackData("entry", tournament_driver.tournament.id, "join"))
    assert (await bob.send_callback(forged_data, Channel("chat", "-2"))).error_code == "not_entered"
    assert len(harness.app.tournaments.by_id) == len(tournament_driver.tournament.entrants) == 1


async def test_entrant_between_games_is_not_prompted_to_open_table(harness, tournament_driver):
    await tournament_driver.start_tournament(6, "durak")
    players = tournament_driver.list_players_at(tournament_driver.active_tables[0])
    old_button = players[0].build_move_callback(engine.Move("take"))
    for player in players:
        await player.send_private_command("/cancel")
    assert not [s for _, s in harness.sender.list_messages(players[0].user) if "/play" in s.text]
    for reply in (
        await players[0].send_private_command("/take"),
        await players[0].send_callback(old_button),
    ):
        assert reply.error_code == "between_games"
    await players[0].send_private_command("/leave")
    assert (await players[0].send_private_command("/take")).error_code == "no_tables"


async def test_replay_gives_each_player_their_own_last_game(harness, tournament_driver):
    await tournament_driver.start_tournament(6)
    seeds = {
        tournament_driver.list_players_at(t)[0]: harness.app.tables.by_id[t.id].deal["seed"]
        for t in tournament_driver.active_tables
    }
    await tournament_driver.finish_games()
    for player, seed in seeds.items():
        for reply in (
            await player.send_command("/replay"),
            await player.send_private_command("/replay"),
        ):
            assert json.loads(reply.screen.file.content)["seed"] == seed


async def test_rules_command_defaults_to_tournament_game(harness, tournament_driver):
    ann, *_ = await tournament_driver.register_players(4, "dos")
    for reply in (
        await harness.add_player("Late").send_command("/rules"),
        await ann.send_private_command("/rules"),
    ):
        assert "DOS" in reply.screen.title
