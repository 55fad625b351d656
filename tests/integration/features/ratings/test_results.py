import asyncio
import random
from dataclasses import replace

import pytest

from bot.core import Channel
from bot.core.errors import VersionConflictError
from bot.features.ratings.models import HeadToHead, Leaderboard, RatingChange, Standing
from bot.features.ratings.rebuild import RatingRebuild
from bot.features.ratings.rulings import ActiveActions
from tests.support.store_factory import (
    END_OF_MARCH,
    START_OF_APRIL,
    StoreFactory,
    build_deal,
    build_next_version,
    dump_database,
    execute_sql,
)


async def test_the_last_move_stores_the_ratings_on_the_seats(factory, repositories):
    table = await factory.save_started_table(factory.ann, None, factory.bob)
    [finished_table] = await repositories.tables.commit_changes(factory.build_final_change(table))
    ratings = [seat.score.rating for seat in finished_table.seats]
    assert ratings == [RatingChange(1531, 31, True), None, RatingChange(1469, -31, True)]
    assert (await repositories.tables.find_table(table.id)).table == finished_table
    assert (await factory.load_leaderboard()).rows == (
        Standing(1, factory.ann.id, "Ann", 1531, True, 1, 1, 0),
        Standing(2, factory.bob.id, "Bob", 1469, True, 1, 0, 1),
    )


async def test_a_result_counts_once(factory, repositories, database):
    last_change = factory.build_final_change(await factory.save_started_table())
    await repositories.tables.commit_changes(last_change)
    before = await dump_database(database)
    for duplicate in (
        last_change,
        replace(last_change, table=build_next_version(last_change.table), moves=()),
    ):
        with pytest.raises(VersionConflictError):
            await repositories.tables.commit_changes(duplicate)
    assert await dump_database(database) == before


async def test_an_unrated_game_shows_only_in_stats(factory, repositories):
    await factory.save_finished_game(factory.ann, factory.bob, rated=False)
    finished_table = await factory.save_finished_game(factory.ann, None)
    assert finished_table.seats[0].score.rating is None
    assert await factory.load_leaderboard(requester_id=factory.ann.id) == Leaderboard(
        (), None, 1, 0
    )
    [stats] = await repositories.ratings.get_stats(factory.ann.id, factory.chat_id)
    assert (stats.game_count, stats.win_count, stats.standing) == (2, 2, None)


async def test_unrated_player_is_excluded_from_rated_game(factory, repositories):
    last_change = factory.build_final_change(
        await factory.save_started_table(factory.cy, factory.ann, factory.bob)
    )
    idle_finish, *others = last_change.finishes
    await repositories.tables.commit_changes(
        replace(last_change, finishes=(replace(idle_finish, rated=False), *others))
    )
    assert await factory.load_points() == {"Ann": 1531, "Bob": 1469}


async def test_monthly_ratings_reset_at_midnight_utc(factory):
    await factory.save_finished_game(factory.ann, factory.bob, moved_at=END_OF_MARCH)
    await factory.save_finished_game(factory.bob, factory.ann, moved_at=START_OF_APRIL)
    assert await factory.load_points(month="2026-03") == {"Ann": 1531, "Bob": 1469}
    assert await factory.load_points(month="2026-04") == {"Bob": 1531, "Ann": 1469}
    assert await factory.load_points(month="2026-05") == {}
    assert [row.game_count for row in (await factory.load_leaderboard()).rows] == [2, 2]


async def test_stats_are_scoped_by_group_and_game_type(factory, repositories):
    other_factory = await StoreFactory.open(repositories, "-200")
    await factory.save_finished_game(factory.ann, factory.bob)
    await other_factory.save_finished_game(factory.cy, factory.ann, game_type="dos")
    assert await factory.load_points(game_type="dos") == await other_factory.load_points() == {}
    assert await other_factory.load_points(game_type="dos") == {"Cy": 1531, "Ann": 1469}
    assert [
        stats.game_type
        for stats in await repositories.ratings.get_stats(factory.ann.id, factory.chat_id)
    ] == ["durak"]
    assert await repositories.ratings.get_stats(factory.bob.id, other_factory.chat_id) == []
    overall = await repositories.ratings.get_stats(factory.ann.id, None)
    assert [(stats.game_type, stats.standing) for stats in overall] == [
        ("dos", None),
        ("durak", None),
    ]
    assert (await repositories.users.find_person(factory.ann.user)).game_counts == {
        "dos": 1,
        "durak": 1,
    }


async def test_pages_list_each_player_once_and_always_include_requester(factory):
    members = [await factory.create_person(f"P{index}") for index in range(24)]
    for index in range(0, 24, 6):
        await factory.save_finished_game(*members[index : index + 6])
    rows = [row for page in (1, 2, 3) for row in (await factory.load_leaderboard(page=page)).rows]
    assert [row.rank for row in rows] == list(range(1, 25))
    assert {row.person_id for row in rows} == {member.id for member in members}
    assert rows == sorted(rows, key=lambda row: -row.points)
    for row in rows:
        assert (await factory.load_leaderboard(requester_id=row.person_id)).requester_row == row
    for requested_page, expected_page in ((-1, 1), (0, 1), (4, 3), (10**30, 3)):
        leaderboard = await factory.load_leaderboard(
            page=requested_page, requester_id=factory.ann.id
        )
        assert (leaderboard.page, leaderboard.page_count, leaderboard.requester_row) == (
            expected_page,
            3,
            None,
        )


async def test_stats_report_streaks_and_rivals_excluding_partners(factory, repositories):
    ann, bob, cy, di = factory.ann, factory.bob, factory.cy, factory.di
    await factory.save_finished_game(ann, bob)
    await factory.save_finished_game(ann, bob, cy, finish_positions=(1, 1, 3))
    await factory.save_finished_game(
        ann, bob, di, cy, finish_positions=(1, 2, 1, 2), sides=(0, 1, 0, 1)
    )
    await factory.save_finished_game(bob, ann)
    await factory.save_finished_game(ann, None)
    [stats] = await repositories.ratings.get_stats(ann.id, factory.chat_id)
    assert (stats.game_count, stats.win_count, stats.durak_count) == (5, 4, 1)
    assert (stats.streak, stats.best_streak) == (1, 3)
    assert stats.opponents == (HeadToHead("Bob", 2, 1, 1), HeadToHead("Cy", 2, 0, 0))
    assert stats.standing == (await factory.load_leaderboard(requester_id=ann.id)).requester_row
    assert stats.standing.game_count == 4


async def test_last_record_resolves_names_on_read(factory, repositories, database):
    assert await repositories.ratings.find_record(factory.chat_id) is None
    await factory.save_finished_game(factory.cy, factory.di)
    table = await factory.save_finished_game(factory.ann, None, factory.bob)
    await repositories.users.save_person(replace(factory.bob, name="Rob"))
    expected = {**build_deal(3), "moves": ["1 take"], "names": ["Ann", None, "Rob"]}
    expected |= {"origins": ["person"], "table": table.id}
    assert await repositories.ratings.find_record(factory.chat_id) == expected
    assert "Ann" not in str(await execute_sql(database, "SELECT * FROM games"))


async def test_last_durak_is_kept_after_draw_and_cleared_by_computer_loss(factory, repositories):
    assert await repositories.ratings.list_last_duraks(factory.chat_id, "durak") == ()
    await factory.save_finished_game(
        factory.ann, factory.bob, factory.cy, finish_positions=(1, 2, 2)
    )
    await factory.save_finished_game(factory.ann, factory.bob, finish_positions=(1, 1))
    await factory.save_finished_game(factory.bob, factory.ann, game_type="dos")
    assert await repositories.ratings.list_last_duraks(factory.chat_id, "durak") == (
        factory.bob.id,
        factory.cy.id,
    )
    await factory.save_finished_game(factory.bob, None)
    assert await repositories.ratings.list_last_duraks(factory.chat_id, "durak") == ()


async def test_rebuild_reproduces_identical_rows(factory, repositories, database):
    rng = random.Random(4)
    other_factory = await StoreFactory.open(repositories, "-200")

    def play_random_game(index):
        seated = rng.sample(
            [factory.ann, factory.bob, factory.cy, factory.di, None], rng.randint(2, 5)
        )
        return rng.choice([factory, other_factory]).save_finished_game(
            *seated,
            finish_positions=[rng.randint(1, 3) for _ in seated],
            sides=rng.choice([None, [seat_index % 2 for seat_index in range(len(seated))]]),
            rated=rng.random() < 0.9,
            game_type=rng.choice(["durak", "dos"]),
            moved_at=rng.choice([END_OF_MARCH, START_OF_APRIL]),
            channel=Channel("telegram", "-100", str(index)),
        )

    await asyncio.gather(*map(play_random_game, range(20)))
    await repositories.users.erase_person(factory.di)
    await asyncio.gather(*map(play_random_game, range(20)))
    before = await dump_database(database)
    await execute_sql(database, "DELETE FROM standings WHERE month = ''")
    await execute_sql(database, "UPDATE standings SET mean = 0, games = 0, listed = true")
    await repositories.ratings.rebuild_ratings()
    assert await dump_database(database) == before
    assert len(before["standings"]) > 30


async def test_a_game_that_ends_during_a_rebuild_still_counts(factory, repositories, database):
    await factory.save_finished_game(factory.ann, factory.bob)
    rebuild = RatingRebuild(factory.chat_id, ActiveActions(frozenset()))
    await repositories.database.read(rebuild.fetch_batch)
    rebuild.rate_batch()
    await factory.save_finished_game(factory.bob, factory.ann)
    before = await dump_database(database)
    await repositories.database.write(rebuild.save_standings)
    assert await dump_database(database) == before
