import asyncio
import random
import sqlite3
from contextlib import closing
from dataclasses import replace

from bot.core import NULL_USER, Channel, Person, User
from bot.features.tables.models import Seat
from bot.repositories import open_repositories
from bot.storage import database as transactions
from bot.storage.messages import StoredMessage
from tests.support.store_factory import StoreFactory, dump_database, execute_sql, replace_fields

PERSON_TO_ERASE = Person(0, User("telegram", "987654321012"), "Забытый Quill", username="the_Quill")


async def store_personal_data(factory, database):
    """Store a renamed person with a finished game and open, quarantined and corrupt tables."""
    repositories = factory.repositories
    original_person = await repositories.users.save_person(
        replace(PERSON_TO_ERASE, name="Former Quill")
    )
    await factory.save_finished_game(original_person, factory.ann, factory.bob)
    await repositories.users.save_nickname(original_person.id, factory.chat_id, "Nick Quill")
    await repositories.users.save_chat(
        replace(await repositories.users.get_or_create_chat(original_person.user), language="ru")
    )
    for channel_id in ("open", "aside", "broken"):
        channel = Channel("telegram", "-100", channel_id)
        table = await factory.save_started_table(
            original_person,
            factory.ann,
            channel=channel,
            waitlist=(Seat(original_person, nickname="Nick Quill"),),
            removed_seats=(Seat(original_person),),
        )
        await repositories.messages.save_message(
            StoredMessage(table.id, "hand 0", original_person.user, "1")
        )
        await repositories.messages.save_message(
            StoredMessage(table.id, "hand 1", factory.ann.user, "2")
        )
        if channel_id == "broken":
            await execute_sql(
                database, f"UPDATE tables SET state = '!' || state WHERE id = '{table.id}'"
            )
        if channel_id != "open":
            await repositories.tables.quarantine_table(table.id)
    return await repositories.users.save_person(PERSON_TO_ERASE)


def read_disk_bytes(file):
    return b"".join(path.read_bytes() for path in file.parent.iterdir())


async def test_erased_person_is_in_no_row(factory, repositories, database):
    person = await store_personal_data(factory, database)
    await repositories.users.erase_person(person)
    await repositories.users.erase_person(person)
    rows = str(await dump_database(database))
    assert "Quill" not in rows and person.user.id not in rows
    assert (
        await repositories.users.find_person(person.user)
        is await repositories.users.find_chat(person.user)
        is None
    )
    assert [message.recipient for message in await repositories.messages.list_messages()] == [
        factory.ann.user
    ]
    [saved] = await repositories.tables.list_tables()
    erased_seat = replace_fields(Seat(Person(person.id, NULL_USER, "")), has_left=True)
    assert saved.table.seats == (erased_seat, Seat(factory.ann))
    assert (await repositories.ratings.find_record(factory.chat_id))["names"] == [
        None,
        "Ann",
        "Bob",
    ]


async def test_erasure_preserves_other_players_stats(factory, repositories):
    await factory.save_finished_game(factory.cy, factory.ann, factory.bob)
    await factory.save_finished_game(factory.ann, factory.cy)
    points = await factory.load_points()
    [before] = await repositories.ratings.get_stats(factory.ann.id, None)
    await repositories.users.erase_person(factory.cy)

    del points["Cy"]
    assert await factory.load_points() == await factory.load_points(month="2026-03") == points
    leaderboard = await factory.load_leaderboard(requester_id=factory.cy.id)
    assert ([row.rank for row in leaderboard.rows], leaderboard.requester_row) == ([1, 2], None)
    [after] = await repositories.ratings.get_stats(factory.ann.id, None)
    assert after == replace(before, opponents=before.opponents[1:])


async def test_person_erased_mid_game_is_rated_but_not_listed(factory, repositories):
    table = await factory.save_started_table(factory.ann, factory.bob)
    await repositories.users.erase_person(factory.bob)
    await repositories.tables.commit_changes(factory.build_final_change(table))
    assert await factory.load_points() == {"Ann": 1531}


async def test_erased_person_returns_with_new_id_and_no_games(factory, repositories):
    await factory.save_finished_game(factory.ann, factory.bob)
    await repositories.users.erase_person(factory.ann)
    new_person = await factory.create_person("Ann")
    assert new_person.id != factory.ann.id and new_person.game_counts == {}


async def test_erasure_removes_person_from_database_file_bytes(database_file):
    async with open_repositories(str(database_file)) as repositories:
        factory = await StoreFactory.open(repositories)
        person = await store_personal_data(factory, str(database_file))
        assert PERSON_TO_ERASE.name.encode() in read_disk_bytes(database_file)
        await repositories.users.erase_person(person)
        assert b"Quill" not in read_disk_bytes(
            database_file
        ) and person.user.id.encode() not in read_disk_bytes(database_file)
        assert b"id-Ann" in read_disk_bytes(database_file)

        [saved] = await repositories.tables.list_tables()
        await repositories.tables.delete_table(saved.table.id)
        assert await repositories.messages.list_messages() == []  # Foreign keys are enabled again.


async def test_erasure_removes_copies_left_by_page_splits(database_file):
    rng = random.Random(1)
    accounts = [str(rng.randrange(10**11, 10**12)) for _ in range(4000)]
    async with open_repositories(str(database_file)):
        pass
    with closing(sqlite3.connect(database_file)) as db, db:
        db.execute("PRAGMA secure_delete = ON")
        rows = [(account,) for account in accounts]
        db.executemany("INSERT INTO people VALUES (NULL, 'telegram', ?, 'Name', '{}')", rows)
    stored = read_disk_bytes(database_file)
    # Two copies are expected: one in the row and one in its index.
    duplicated_accounts = [account for account in accounts if stored.count(account.encode()) > 2]
    assert duplicated_accounts
    async with open_repositories(str(database_file)) as repositories:
        for account in duplicated_accounts[:5]:
            await repositories.users.erase_person(
                await repositories.users.find_person(User("telegram", account))
            )
            assert account.encode() not in read_disk_bytes(database_file)


async def test_open_reader_only_delays_wal_truncation(database_file, monkeypatch):
    monkeypatch.setattr(transactions, "WAL_RETRY_SECONDS", 0.01)
    async with open_repositories(str(database_file)) as repositories:
        person = await repositories.users.save_person(PERSON_TO_ERASE)
        with closing(sqlite3.connect(database_file)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM people").fetchall()
            await repositories.users.erase_person(person)
            assert await repositories.users.find_person(person.user) is None
            assert b"Quill" in read_disk_bytes(database_file)
        for _ in range(200):
            await asyncio.sleep(0.02)
            if b"Quill" not in read_disk_bytes(database_file):
                break
        assert b"Quill" not in read_disk_bytes(database_file)


async def test_recreated_accounts_do_not_inflate_ratings_and_rebuild_matches(factory, repositories):
    """Two accounts alternately lose and are erased, while three others play normally."""
    rng, colluders = random.Random(1), [await factory.create_person(name) for name in ("X", "Y")]
    for turn in range(24):
        loser_index = turn % 2 if turn > 12 else 0
        await factory.save_finished_game(colluders[1 - loser_index], colluders[loser_index])
        await factory.save_finished_game(*rng.sample([factory.ann, factory.bob, factory.cy], 2))
        await repositories.users.erase_person(colluders[loser_index])
        colluders[loser_index] = await factory.create_person(colluders[loser_index].name)
        points = await factory.load_points()
        assert sum(points.values()) - 1500 * len(points) <= 35
    assert abs(points["Ann"] + points["Bob"] + points["Cy"] - 4500) <= 1
    await repositories.ratings.rebuild_ratings()
    assert await factory.load_points() == points
