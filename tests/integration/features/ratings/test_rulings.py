"""Test that admin rulings change ratings, are reversible, and survive rebuilds and copies."""

import asyncio
import random
import shutil
from dataclasses import replace

import pytest

from bot.core import Channel, User
from bot.features.ratings import rebuild as rebuild_module
from bot.features.ratings.models import ActionType, ModerationAction, RatingChange
from bot.features.ratings.rulings import ActiveActions
from bot.repositories import open_repositories
from bot.storage.maintenance import copy_database, write_backup
from tests.integration.storage.test_every_field import SCHEMA_2
from tests.support.store_factory import (
    END_OF_MARCH,
    START_OF_APRIL,
    StoreFactory,
    dump_database,
    execute_sql,
)


async def fetch_rating_rows(database):
    stored = await dump_database(database)
    return stored["standings"], stored["results"]


async def apply_ruling(factory, action, subject=None):
    """Apply a ruling to `subject`, or to the latest candidate if `subject` is None."""
    repositories, chat_id = factory.repositories, factory.chat_id
    [ruling] = (
        [ModerationAction(action, subject)]
        if subject
        else await repositories.moderation.list_actions(chat_id, action, 0, 1)
    )
    assert await repositories.ratings.apply_action(chat_id, ruling, factory.ann.id, START_OF_APRIL)
    return ruling


async def test_barring_player_restores_and_protects_opponent_ratings(factory, repositories):
    await factory.save_finished_game(factory.cy, factory.ann)
    await factory.save_finished_game(factory.cy, factory.ann, factory.bob)
    await apply_ruling(factory, ActionType.BAN, factory.cy.id)
    for month in ("", "2026-03"):
        assert await factory.load_points(month=month) == {"Ann": 1531, "Bob": 1469}
    finished_table = await factory.save_finished_game(factory.cy, factory.ann)
    assert [seat.score.rating for seat in finished_table.seats] == [None, None]
    assert await factory.load_points() == {"Ann": 1531, "Bob": 1469}
    [stats] = await repositories.ratings.get_stats(factory.cy.id, factory.chat_id)
    assert (stats.game_count, stats.standing, stats.history, stats.is_banned) == (
        3,
        None,
        None,
        True,
    )
    assert (await factory.load_leaderboard(requester_id=factory.cy.id)).is_banned
    assert not (await factory.load_leaderboard(requester_id=factory.di.id)).is_banned


async def test_voided_game_is_excluded_from_ratings_and_stats(factory, repositories):
    await factory.save_finished_game(factory.ann, factory.bob)
    before = [
        await repositories.ratings.get_stats(factory.bob.id, chat_id)
        for chat_id in (factory.chat_id, None)
    ]
    await factory.save_finished_game(factory.bob, factory.ann)
    await apply_ruling(factory, ActionType.VOID)
    assert await factory.load_points() == {"Ann": 1531, "Bob": 1469}
    assert [
        await repositories.ratings.get_stats(factory.bob.id, chat_id)
        for chat_id in (factory.chat_id, None)
    ] == before
    assert await repositories.ratings.list_last_duraks(factory.chat_id, "durak") == (
        factory.bob.id,
    )


async def test_new_season_resets_ratings_and_keeps_previous_season(factory, repositories):
    await factory.save_finished_game(factory.ann, factory.bob)
    await apply_ruling(factory, ActionType.SEASON)
    assert (
        await repositories.ratings.get_season(factory.chat_id) == 2
        and await factory.load_points(season=2) == {}
    )
    assert (
        await repositories.moderation.list_actions(factory.chat_id, ActionType.SEASON, 0, 1) == []
    )
    finished_table = await factory.save_finished_game(factory.bob, factory.ann)
    assert finished_table.seats[0].score.rating == RatingChange(1531, 31, True)
    assert await factory.load_points(season=1) == {"Ann": 1531, "Bob": 1469}
    assert await factory.load_points(season=2) == {"Bob": 1531, "Ann": 1469}
    assert [row.game_count for row in (await factory.load_leaderboard()).rows] == [2, 2]
    [stats] = await repositories.ratings.get_stats(factory.bob.id, factory.chat_id)
    assert (stats.season, stats.standing.points, stats.history.ratings) == (2, 1531, (1500, 1531))


async def test_season_starts_after_latest_game_even_from_stale_prompt(factory, repositories):
    await factory.save_finished_game(factory.ann, factory.bob)
    [proposed_ruling] = await repositories.moderation.list_actions(
        factory.chat_id, ActionType.SEASON, 0, 1
    )
    await factory.save_finished_game(factory.ann, factory.bob)
    current_ruling = await repositories.moderation.find_action(
        factory.chat_id, ActionType.SEASON, proposed_ruling.subject_id
    )
    await apply_ruling(factory, ActionType.SEASON, current_ruling.subject_id)
    assert await factory.load_points(season=2) == {}
    assert (
        await repositories.moderation.find_action(
            factory.chat_id, ActionType.SEASON, proposed_ruling.subject_id
        )
        is None
    )


@pytest.mark.parametrize("action", ActionType)
async def test_undo_restores_stats_to_match_group_without_rulings(factory, repositories, action):
    control_factory = await StoreFactory.open(repositories, "-200")
    for chat_factory in (factory, control_factory):
        await chat_factory.save_finished_game(factory.cy, factory.ann, factory.bob)
    ruling = await apply_ruling(factory, action)
    assert not await repositories.ratings.apply_action(
        factory.chat_id, ruling, factory.bob.id, START_OF_APRIL
    )
    for chat_factory in (factory, control_factory):
        await chat_factory.save_finished_game(factory.bob, factory.cy, factory.ann)
    assert await repositories.ratings.get_stats(
        factory.ann.id, factory.chat_id
    ) != await repositories.ratings.get_stats(factory.ann.id, control_factory.chat_id)
    assert await repositories.ratings.revert_action(
        factory.chat_id, ruling
    ) and not await repositories.ratings.revert_action(factory.chat_id, ruling)
    assert await factory.load_leaderboard() == await control_factory.load_leaderboard()
    assert await repositories.ratings.get_stats(
        factory.ann.id, factory.chat_id
    ) == await repositories.ratings.get_stats(factory.ann.id, control_factory.chat_id)


async def test_another_groups_people_and_games_cannot_be_ruled_on(factory, repositories):
    other_factory = await StoreFactory.open(repositories, "-200")
    await factory.save_finished_game(factory.ann, factory.bob)
    for action in ActionType:
        [ruling] = await repositories.moderation.list_actions(factory.chat_id, action, 0, 1)
        assert (
            await repositories.moderation.find_action(
                other_factory.chat_id, action, ruling.subject_id
            )
            is None
        )


async def test_rebuild_backup_and_copy_match_after_rulings(
    factory, repositories, database, tmp_path, monkeypatch
):
    monkeypatch.setattr(rebuild_module, "_BATCH_SIZE", 7)
    rng, people = random.Random(3), [factory.ann, factory.bob, factory.cy, factory.di]

    async def play_random_games():
        for _ in range(5):
            seated = rng.sample(people, rng.randint(2, 4))
            game_type, moved_at = (
                rng.choice(["durak", "dos"]),
                rng.choice([END_OF_MARCH, START_OF_APRIL]),
            )
            await factory.save_finished_game(*seated, game_type=game_type, moved_at=moved_at)

    for action in (ActionType.VOID, ActionType.SEASON, ActionType.BAN, ActionType.SEASON):
        await play_random_games()
        await apply_ruling(factory, action, factory.cy.id if action is ActionType.BAN else None)
    await play_random_games()
    for erased_person in (factory.di, factory.cy):
        await repositories.users.erase_person(erased_person)
        people[people.index(erased_person)] = await factory.create_person(erased_person.name)
        await play_random_games()
    before = await dump_database(database)
    await execute_sql(database, "DELETE FROM standings")
    await execute_sql(database, "UPDATE results SET rating = 7")
    await repositories.ratings.rebuild_ratings()
    assert await dump_database(database) == before and len(before["rulings"]) == 4
    for copy_function in (write_backup, copy_database):
        await copy_function(database, file := str(tmp_path / f"{copy_function.__name__}.db"))
        async with open_repositories(file) as copied:
            await copied.ratings.rebuild_ratings()
        assert await dump_database(file) == before


async def test_concurrent_rulings_and_games_all_apply(factory, repositories, database):
    for _ in range(3):
        await factory.save_finished_game(factory.cy, factory.ann, factory.bob)
    channels = [Channel("telegram", "-100", str(topic)) for topic in range(4)]
    games = [
        factory.save_finished_game(factory.bob, factory.cy, factory.ann, channel=channel)
        for channel in channels
    ]
    await asyncio.gather(*(apply_ruling(factory, action) for action in ActionType), *games)
    before = await fetch_rating_rows(database)
    await repositories.ratings.rebuild_ratings()
    assert await fetch_rating_rows(database) == before


async def test_rebuild_applies_concurrent_ruling(factory, repositories, database):
    await factory.save_finished_game(factory.cy, factory.ann, factory.bob)
    rebuild = rebuild_module.RatingRebuild(factory.chat_id, ActiveActions(frozenset()))
    await repositories.database.read(rebuild.fetch_batch)
    rebuild.rate_batch()
    await apply_ruling(factory, ActionType.BAN, factory.cy.id)
    before = await fetch_rating_rows(database)
    await repositories.database.write(rebuild.save_standings)
    assert await fetch_rating_rows(database) == before


async def test_chat_migration_merges_rulings_from_both_ids(factory, repositories):
    new_chat_factory = await StoreFactory.open(
        repositories, "-100999"
    )  # The new id, seen before the migration.
    await factory.save_finished_game(factory.cy, factory.ann, factory.bob)
    await apply_ruling(factory, ActionType.BAN, factory.cy.id)
    await new_chat_factory.save_finished_game(factory.bob, factory.ann)
    await apply_ruling(new_chat_factory, ActionType.VOID)
    assert await repositories.users.migrate_chat("telegram", "-100", "-100999") == factory.chat_id
    assert await factory.load_points() == {"Ann": 1531, "Bob": 1469}
    assert {
        ruling.action_type
        for ruling in await repositories.moderation.list_actions(factory.chat_id, None, 0, 9)
    } == {
        ActionType.BAN,
        ActionType.VOID,
    }


async def test_ruling_persists_anonymized_after_admin_and_subject_erasure(factory, repositories):
    await factory.save_finished_game(factory.cy, factory.bob, factory.di)
    await apply_ruling(factory, ActionType.BAN, factory.cy.id)
    for person in (factory.ann, factory.cy):
        await repositories.users.erase_person(person)
    [ruling] = await repositories.moderation.list_actions(factory.chat_id, None, 0, 9)
    assert (ruling.admin_name, ruling.names) == ("", ("",))
    assert await factory.load_points() == {"Bob": 1531, "Di": 1469}
    assert await repositories.ratings.revert_action(factory.chat_id, ruling) and set(
        await factory.load_points()
    ) == {"Bob", "Di"}


async def test_history_is_each_rating_that_a_result_showed(factory, repositories):
    orders = [(factory.ann, factory.bob), (factory.ann, factory.cy), (factory.bob, factory.ann)]
    shown_ratings = []
    for index, order in enumerate(orders):
        finished_table = await factory.save_finished_game(*order, moved_at=END_OF_MARCH + index)
        shown_ratings.append(finished_table.seats[order.index(factory.ann)].score.rating.points)
    await factory.save_finished_game(factory.ann, None, moved_at=END_OF_MARCH + 9)
    [stats] = await repositories.ratings.get_stats(factory.ann.id, factory.chat_id)
    history = stats.history
    assert (history.ratings, history.first_game_at, history.last_game_at) == (
        (1500, *shown_ratings),
        END_OF_MARCH,
        END_OF_MARCH + 2,
    )


async def test_schema_2_games_have_rating_history(database_file):
    async with open_repositories(
        shutil.copy(SCHEMA_2 / "database.sqlite", str(database_file))
    ) as repositories:
        chat_id = (await repositories.users.get_or_create_chat(Channel("chat", "-100"))).id
        top_row = (await repositories.ratings.get_leaderboard(chat_id, "durak")).rows[0]
        [stats] = [
            game_stats
            for game_stats in await repositories.ratings.get_stats(top_row.person_id, chat_id)
            if game_stats.game_type == "durak"
        ]
    assert (len(stats.history.ratings), stats.history.ratings[-1]) == (
        top_row.game_count + 1,
        top_row.points,
    )


async def test_epaulettes_accumulate_across_games(factory, repositories):
    for six_count in (2, 1):
        table = await factory.save_started_table()
        last_change = factory.build_final_change(table)
        winner, loser = last_change.finishes
        await repositories.tables.commit_changes(
            replace(last_change, finishes=(replace(winner, epaulettes=six_count), loser))
        )
    totals = [
        (await repositories.ratings.get_stats(person.id, None))[0].epaulette_count
        for person in (factory.ann, factory.bob)
    ]
    assert totals == [3, 0]


async def test_a_groups_players_are_those_who_finished_a_game_there(factory, repositories):
    await factory.save_finished_game(factory.ann, factory.bob, factory.di, rated=False)
    await (await StoreFactory.open(repositories, "-200")).save_finished_game(
        factory.cy, factory.ann
    )
    await repositories.users.save_nickname(factory.bob.id, factory.chat_id, "Bobby")
    await repositories.users.erase_person(factory.di)
    assert [person.name for person in await repositories.users.list_players(factory.chat_id)] == [
        "Ann",
        "Bobby",
    ]
    assert [
        person.id
        for person in await repositories.users.list_players(factory.chat_id, factory.bob.user)
    ] == [factory.bob.id]
    for non_player in (factory.cy.user, User("discord", factory.ann.user.id)):
        assert await repositories.users.list_players(factory.chat_id, non_player) == []
