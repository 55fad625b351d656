"""Test tournament persistence through crashes, storage errors, /forgetme and chat events."""

import itertools
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import MISSING, fields, replace
from pathlib import Path

import pytest

from bot.commands.callback_data import CallbackData
from bot.core import Channel, Person, TurnSettings, User
from bot.core.errors import CommitUnknownError, StorageError, VersionConflictError
from bot.features.ratings.results import count_titles
from bot.features.tables.models import Stage, TableLocation, TableSettings
from bot.features.tournaments import scoring
from bot.features.tournaments.director import TournamentDirector
from bot.features.tournaments.models import Entrant, Pairing, Tournament
from bot.storage.messages import StoredMessage
from tests.support.app_harness import AppHarness, get_plain_text, get_reply_text
from tests.support.paths import FIXTURE_DIRECTORY
from tests.support.postgres import postgres  # noqa: F401
from tests.support.store_factory import execute_sql
from tests.support.tournament_driver import TournamentDriver


def fetch_rows(file, query):
    with closing(sqlite3.connect(file)) as db:
        return db.execute(query).fetchall()


def assert_consistent(tournament_driver, file):
    """Assert that seats and scores are consistent with the database.

    Each entrant has at most one table, and each scored result is stored exactly once.
    """
    tournament = tournament_driver.tournament
    seated = [seat.person.id for table in tournament_driver.active_tables for seat in table.seats]
    assert len(seated) == len(set(seated)) and set(seated) == set(tournament.pairing_by_person)
    stored = fetch_rows(file, "SELECT table_id, person, place FROM results JOIN games ON id = game")
    scored = [
        (pairing.table_id, *person_position)
        for pairing in tournament.pairings
        for person_position in zip(pairing.person_ids, pairing.finish_positions, strict=False)
    ]
    assert sorted(stored) == sorted(scored)


async def test_tournament_recovers_from_kill_after_any_commit(
    harness, tournament_driver, tmp_path, monkeypatch
):
    """A killed process leaves the database as of its last commit, so test every commit."""
    players, file = await tournament_driver.register_players(6), harness.config.database
    transact, snapshots, seen_versions = (
        harness.app.repositories.database._run_transaction,
        [],
        set(),
    )
    version_query = "SELECT id, version FROM tournaments UNION SELECT id, version FROM tables"

    async def transact_and_snapshot(*arguments, **options):
        outcome = await transact(*arguments, **options)
        if (versions := tuple(fetch_rows(file, version_query))) not in seen_versions:
            seen_versions.add(versions)
            snapshots.append(
                (snapshot := tmp_path / f"killed-{len(snapshots)}.db", harness.clock.now())
            )
            with (
                closing(sqlite3.connect(file)) as source,
                closing(sqlite3.connect(snapshot)) as target,
            ):
                source.backup(target)
        return outcome

    monkeypatch.setattr(
        harness.app.repositories.database, "_run_transaction", transact_and_snapshot
    )
    await players[0].send_command("/deal")
    await tournament_driver.finish_games(tournament_driver.active_tables[0])
    await tournament_driver.end_tournament()
    assert len(snapshots) > 10

    for snapshot, killed_at in snapshots:
        restored_harness = AppHarness(snapshot)
        restored_harness.players, restored_harness.clock.time = players, killed_at + 30
        async with restored_harness:
            restored_driver = TournamentDriver(restored_harness)
            assert_consistent(restored_driver, snapshot)
            assert len(restored_driver.tournament.entrants) == 6
            await restored_driver.finish_games()
            if restored_driver.tournament.is_dealing(restored_harness.clock.now()):
                await restored_harness.advance_time(30)
                assert len(restored_driver.tournament.pairing_by_person) == 6
            await restored_harness.app.dispatcher.handle_chat_lost("chat", "-1")
            await restored_harness.app.wait_until_idle()
            assert_consistent(restored_driver, snapshot)
            champions = scoring.list_champions(
                scoring.compute_standings(restored_driver.tournament)
            )
            assert (
                restored_driver.tournament.stage is Stage.OVER
                and not restored_harness.app.tables.by_id
            )
            assert sorted(fetch_rows(snapshot, "SELECT person FROM titles")) == [
                (n,) for n in sorted(champions)
            ]


async def test_game_finished_while_director_is_stopped_is_scored_on_restart(
    harness, tournament_driver
):
    ann, *_ = await tournament_driver.start_tournament(4)
    [table] = tournament_driver.active_tables
    await ann.click_button("Rest", tournament_driver.standings_screen)
    harness.app.services[TournamentDirector].stop()
    await harness.app.dispatcher.handle_member_left("chat", "-1", ann.user)
    await tournament_driver.finish_games()
    await harness.advance_time(4 * 3600)
    assert table.id not in harness.app.tables.by_id and tournament_driver.tournament.active_pairings
    await harness.restart()
    assert_consistent(tournament_driver, harness.config.database)
    assert tournament_driver.get_standing(ann).points == -scoring.MAX_GAME_POINTS


@pytest.mark.parametrize("release", ["format1", "schema2-every-field"])
async def test_database_from_older_release_supports_tournaments(tmp_path, release):
    file = shutil.copy(FIXTURE_DIRECTORY / release / "database.sqlite", tmp_path)
    async with AppHarness(file) as harness:
        harness.group, tournament_driver = Channel("chat", "-77"), TournamentDriver(harness)
        await tournament_driver.start_tournament(4)
        before = tournament_driver.tournament
        await harness.restart()
        assert (
            tournament_driver.tournament == before
            and before.active_pairings[0].table_id in harness.app.tables.by_id
        )


async def test_a_restart_posts_nothing_again(harness, tournament_driver):
    await tournament_driver.start_tournament(8)
    await tournament_driver.finish_games(tournament_driver.active_tables[0])
    before, call_count = tournament_driver.tournament, len(harness.sender.calls)
    await harness.restart()
    assert tournament_driver.tournament == before
    assert not [call for call in harness.sender.calls[call_count:] if call.method == "post"]


@pytest.mark.parametrize(
    ("error_type", "failure_period"), [(StorageError, 3), (CommitUnknownError, 2)]
)
async def test_failed_or_unacknowledged_commits_lose_no_results(
    harness, tournament_driver, monkeypatch, error_type, failure_period
):
    await tournament_driver.start_tournament(6)
    call_counter, repositories = itertools.count(), harness.app.repositories

    def make_flaky(call):
        async def call_flakily(*arguments):
            should_fail = next(call_counter) % failure_period == 0
            outcome = None if should_fail and error_type is StorageError else await call(*arguments)
            if should_fail:
                raise error_type("lost")
            return outcome

        return call_flakily

    monkeypatch.setattr(
        repositories.tournaments,
        "save_tournament",
        make_flaky(repositories.tournaments.save_tournament),
    )
    monkeypatch.setattr(harness.app.tables, "open_table", make_flaky(harness.app.tables.open_table))
    for _ in range(2):
        await tournament_driver.finish_games()
        await harness.advance_time(40)
        assert_consistent(tournament_driver, harness.config.database)
    assert (
        len(tournament_driver.tournament.pairings) == 6
        and len(tournament_driver.tournament.pairing_by_person) == 6
    )


async def test_unacknowledged_creation_is_recovered_by_reload(
    harness, tournament_driver, ann, monkeypatch
):
    save = harness.app.repositories.tournaments.save_tournament

    async def save_unacknowledged(*arguments):
        await save(*arguments)
        raise CommitUnknownError("lost")

    async def raise_storage_error(*_):
        raise StorageError("down")

    with monkeypatch.context() as patch:
        patch.setattr(harness.app.repositories.tournaments, "save_tournament", save_unacknowledged)
        patch.setattr(harness.app.repositories.tournaments, "load_tournaments", raise_storage_error)
        assert (await ann.send_command("/tournament")).error_code == "unsure"
    await harness.advance_time(5)
    assert "Ann" in get_plain_text(tournament_driver.standings_screen)


async def test_nothing_is_dealt_while_platform_is_disconnected(harness, tournament_driver):
    await tournament_driver.start_tournament(4)
    await tournament_driver.finish_games()
    await harness.app.dispatcher.handle_connection_change("chat", False)
    await harness.advance_time(60)
    assert not tournament_driver.active_tables
    await harness.app.dispatcher.handle_connection_change("chat", True)
    await harness.advance_time(5)
    assert tournament_driver.active_tables


@pytest.mark.parametrize("phase", ["signed up", "playing", "over"])
async def test_erasure_removes_entrant_data_and_preserves_other_scores(
    harness, tournament_driver, phase
):
    ann, bob, *_ = await tournament_driver.register_players(4)
    erased_player = harness.add_player("Quill")
    erased_player.user = User("chat", "987654321012")
    await erased_player.send_command("/join", nickname="Nick Quill")
    if phase != "signed up":
        await ann.send_command("/deal")
        await (
            tournament_driver.end_tournament()
            if phase == "over"
            else tournament_driver.advance_round()
        )
    before = tournament_driver.get_standing(bob)
    assert "Quill" in get_plain_text(tournament_driver.standings_screen)
    await erased_player.send_callback(str(CallbackData("forget", text="yes")))

    disk_bytes = b"".join(
        path.read_bytes() for path in Path(harness.config.database).parent.iterdir()
    )
    assert b"Quill" not in disk_bytes and erased_player.user.id.encode() not in disk_bytes
    assert not [s for _, s in harness.sender.list_messages(harness.group) if "Quill" in repr(s)]
    assert (
        "Quill" not in repr(tournament_driver.tournament)
        and tournament_driver.get_standing(bob) == before
    )
    await harness.restart()
    if phase == "playing":
        await tournament_driver.advance_round()
        assert len(tournament_driver.tournament.pairing_by_person) == 4


@pytest.mark.parametrize("opened_under", ["the old id", "the new id"])
async def test_tournament_and_titles_follow_chat_migration(
    harness, tournament_driver, ann, opened_under
):
    old_channel, new_channel = harness.group, Channel("chat", "-1001")
    await ann.send_command("/play")
    await ann.send_command("/stop")
    harness.group = old_channel if opened_under == "the old id" else new_channel
    players = await tournament_driver.start_tournament(4)
    await tournament_driver.end_tournament()
    champion = next(p for p in players if tournament_driver.get_standing(p).rank == 1)
    await champion.send_command("/tournament dos")
    for player in players:
        await player.send_command("/join")
    await champion.send_command("/deal")

    await harness.app.dispatcher.handle_chat_migrated(
        "chat", old_channel.group_id, new_channel.group_id
    )
    await harness.restart()
    harness.group = new_channel
    assert (
        tournament_driver.standings_screen.address == new_channel
        and "Tournaments won: 1" in get_reply_text(await champion.send_command("/stats"))
    )
    assert (await ann.send_command("/tournament")).error_code == "tournament_open"
    await tournament_driver.advance_round()
    assert [table.location.channel for table in tournament_driver.active_tables] == [new_channel]
    await tournament_driver.end_tournament()
    [(leaderboard_id,)] = fetch_rows(harness.config.database, "SELECT DISTINCT chat FROM games")
    assert (
        leaderboard_id == tournament_driver.tournament.location.leaderboard_id
        and "3 games" in get_reply_text(await champion.send_command("/stats"))
    )
    assert (
        len([screen for _, screen in harness.sender.list_messages(new_channel) if screen.picture])
        == 2
    )


async def test_leaving_chat_removes_entrant_and_bot_removal_ends_tournament(
    harness, tournament_driver
):
    ann, bob, *_ = await tournament_driver.register_players(5)
    await harness.app.dispatcher.handle_member_left("chat", "-1", bob.user)
    assert not tournament_driver.get_entrant(bob)
    await ann.send_command("/deal")
    await harness.app.dispatcher.handle_chat_lost("chat", "-1", "another topic")
    assert tournament_driver.tournament.is_dealing(harness.clock.now())
    await harness.app.dispatcher.handle_chat_lost("chat", "-1")
    await harness.app.wait_until_idle()
    assert tournament_driver.tournament.stage is Stage.OVER and not tournament_driver.active_tables


async def test_every_field_is_stored_on_either_database(repositories, database):
    channel = Channel("telegram", "-100", "7", "9")
    chat_id, leaderboard_id = [
        (await repositories.users.get_or_create_chat(c)).id
        for c in (channel, Channel("telegram", "-200"))
    ]
    ann = await repositories.users.save_person(Person(0, User("telegram", "1"), "Ann", "ru"))
    await repositories.users.save_nickname(ann.id, chat_id, "Annie")
    entrant = Entrant(ann, "Annie", True, True, 5.0, True, True, 1, 2, 3)
    settings = TableSettings("fa", {"target": 1}, TurnSettings(30, False, True), True)
    location = TableLocation(
        chat_id, leaderboard_id, None, channel, "Friends", "https://chat.invalid/"
    )
    pairing = Pairing("t", 1, (ann.id, 99), (2, 1), 6.0)
    tournament = Tournament(
        "c",
        "dos",
        location,
        settings,
        ann.id,
        45,
        1.0,
        1,
        Stage.OVER,
        2.0,
        3.0,
        (entrant,),
        (pairing,),
    )
    for value in (tournament, entrant, pairing):
        assert all(
            f.default is MISSING or getattr(value, f.name) != f.default for f in fields(value)
        )

    await repositories.tournaments.save_tournament(tournament, [ann.id])
    [loaded] = await repositories.tournaments.load_tournaments()
    assert loaded == tournament and loaded.location.channel.thread_id == "9"
    [(state,)] = await execute_sql(database, "SELECT state FROM tournaments")
    assert json.loads(state)["entrants"][0]["person"] == {"id": ann.id} and "Ann" not in state
    with pytest.raises(VersionConflictError):
        await repositories.tournaments.save_tournament(replace(tournament, version=3), [])
    await repositories.tournaments.save_tournament(replace(tournament, version=2), [ann.id])
    await repositories.messages.save_message(message := StoredMessage("c", "note", ann.user, "1"))
    assert await repositories.messages.list_messages() == [message]
    assert await repositories.tournaments.find_result("c", "t") is None
    await repositories.tournaments.delete_tournament("c")
    assert (
        not await repositories.tournaments.load_tournaments()
        and not await repositories.messages.list_messages()
    )
    assert await repositories.database.read(count_titles, ann.id, leaderboard_id) == {"dos": 1}
