import asyncio
from dataclasses import replace

import pytest

from bot.core import NULL_USER, Channel, Chat, Person, TurnSettings, User
from bot.core.errors import StorageError
from bot.features.tables.repository import TableChange
from tests.support.store_factory import StoreFactory, execute_sql, replace_fields

USER = User("discord", "7")


async def test_lookup_of_unknown_user_stores_nothing(repositories, database):
    assert await repositories.users.find_person(USER) is None
    assert await repositories.users.find_chat(USER) is None
    assert await repositories.users.save_person(Person(3, NULL_USER, "")) == Person(
        3, NULL_USER, ""
    )
    assert await execute_sql(database, "SELECT id FROM people UNION SELECT id FROM chats") == []


async def test_renamed_person_keeps_id_and_games(factory, repositories):
    await factory.save_finished_game(factory.ann, factory.bob)
    renamed = Person(0, factory.ann.user, "Anna", "fa", True, True, game_counts={"dos": 99})
    expected = replace(renamed, id=factory.ann.id, game_counts={"durak": 1})
    assert await repositories.users.save_person(renamed) == expected
    assert await repositories.users.find_person(factory.ann.user) == expected
    assert list(await factory.load_points()) == ["Anna", "Bob"]


async def test_one_id_on_two_platforms_is_two_people(repositories):
    discord_person = await repositories.users.save_person(Person(0, User("discord", "7"), "One"))
    telegram_person = await repositories.users.save_person(Person(0, User("telegram", "7"), "Two"))
    assert discord_person.id != telegram_person.id


async def test_any_name_is_stored_as_text(factory, repositories):
    for name, expected in [
        ("x'); DROP TABLE people; -- %s :name", None),
        ("\u202eمهتاب 🃏", None),
        ("", None),
        ("a\0b", "a\ufffdb"),
    ]:
        person = Person(0, USER, name)
        saved = await repositories.users.save_person(person)
        assert saved == await repositories.users.find_person(USER)
        assert saved.name == (expected or name)
        table = factory.build_table(person, title=name)
        await repositories.tables.commit_changes(TableChange(replace_fields(table, slot=table.id)))
        assert (await repositories.tables.find_table(table.id)).table.location.title in (
            name,
            expected,
        )
        assert await repositories.tables.find_table(name) is None


async def test_channels_of_one_group_share_a_chat(repositories):
    channels = [Channel("discord", "7", str(channel_id)) for channel_id in range(5)]
    assert (
        len(
            {
                chat.id
                for chat in await asyncio.gather(
                    *map(repositories.users.get_or_create_chat, channels)
                )
            }
        )
        == 1
    )
    chats = [
        await repositories.users.get_or_create_chat(address)
        for address in (channels[0], USER, Channel("telegram", "7"))
    ]
    assert len({chat.id for chat in chats}) == 3


async def test_a_chat_keeps_its_settings_with_their_types(repositories):
    rules = {"durak": {"transfer": True, "deck": 1, "throw": "1"}}
    chat = await repositories.users.get_or_create_chat(USER)
    chat = Chat(chat.id, "ru", TurnSettings(0, False, True), True, ("1", "2"), "dos", rules, True)
    await repositories.users.save_chat(chat)
    assert repr(await repositories.users.get_or_create_chat(USER)) == repr(chat)
    with pytest.raises(StorageError, match="999"):
        await repositories.users.save_chat(Chat(999))


async def test_migrated_chat_keeps_settings_and_scores(factory, repositories):
    await repositories.users.save_chat(Chat(factory.chat_id, "fa"))
    await factory.save_finished_game(factory.ann, factory.bob)
    new_channel = Channel("telegram", "-200")
    await repositories.users.save_chat(
        replace(await repositories.users.get_or_create_chat(new_channel), language="ru")
    )
    for _ in range(2):
        await repositories.users.migrate_chat("telegram", "-100", "-200")
        assert await repositories.users.get_or_create_chat(new_channel) == Chat(
            factory.chat_id, "fa", former_id="-100"
        )
        assert (await repositories.users.find_chat(factory.channel)).id == factory.chat_id
    assert list(await factory.load_points()) == ["Ann", "Bob"]


async def test_late_update_from_old_id_does_not_undo_migration(factory, repositories):
    await repositories.users.migrate_chat("telegram", "-100", "-200")
    await repositories.users.get_or_create_chat(factory.channel)
    await repositories.users.migrate_chat("telegram", "-100", "-200")
    await repositories.users.migrate_chat("telegram", "-200", "-200")
    assert (
        await repositories.users.get_or_create_chat(Channel("telegram", "-200"))
    ).id == factory.chat_id


async def test_migration_merges_games_already_played_under_new_id(factory, repositories):
    await factory.save_finished_game(factory.ann, factory.bob)
    new_channel = Channel("telegram", "-200")
    await factory.save_finished_game(
        factory.ann,
        factory.cy,
        chat_id=(await repositories.users.get_or_create_chat(new_channel)).id,
        channel=new_channel,
    )
    await repositories.users.migrate_chat("telegram", "-100", "-200")
    assert {row.name: row.game_count for row in (await factory.load_leaderboard()).rows} == {
        "Ann": 2,
        "Bob": 1,
        "Cy": 1,
    }


async def test_nickname_is_scoped_to_its_chat(factory, repositories):
    other_factory = await StoreFactory.open(repositories, "-300")
    for chat_factory in (factory, other_factory):
        await chat_factory.save_finished_game(chat_factory.ann, chat_factory.bob)
    await repositories.users.save_nickname(factory.ann.id, other_factory.chat_id, "Boss")
    assert [
        list(await chat_factory.load_points()) for chat_factory in (factory, other_factory)
    ] == [
        ["Ann", "Bob"],
        ["Boss", "Bob"],
    ]
    assert (await repositories.ratings.find_record(other_factory.chat_id))["names"] == [
        "Boss",
        "Bob",
    ]
