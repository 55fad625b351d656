"""Tests that every value stored by an earlier release loads unchanged.

Each fixture was written by its release. It has one table, seat, person and chat with a non-default
value in every field, and others with one flag set each, so that swapping two flags fails a test.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import MISSING, astuple, fields, is_dataclass, replace

import pytest
import sqlalchemy as sa

from bot.core import Channel, User
from bot.core.models import Route
from bot.features.tables.models import MoveOrigin, Routing, Table
from bot.features.tables.private import EMPTY_PRIVATE_SEAT
from bot.repositories import open_repositories
from bot.storage import engines, migrator
from bot.storage.codec import decode_json, encode_json
from tests.support.legacy_names import to_legacy_dict
from tests.support.paths import FIXTURE_DIRECTORY

SCHEMA_1, SCHEMA_2 = (
    FIXTURE_DIRECTORY / "schema1-every-field",
    FIXTURE_DIRECTORY / "schema2-every-field",
)
SCHEMA_3 = FIXTURE_DIRECTORY / "schema3-every-field"


def drop_unseated_private_keys(value):
    """Remove the hand's submenu and automatic move from the waitlist and removed seats in `value`.

    The fixtures set every field of those seats too, but they have no hand, so no release set these.
    """
    for seat in (*value.get("queue", ()), *value.get("removed", ())):
        del seat["page"], seat.get("activity", seat)["played_for"]
    return value


def read_expected(fixture):
    return json.loads(
        (fixture / "expected.json").read_bytes(), object_hook=drop_unseated_private_keys
    )


EXPECTED = read_expected(SCHEMA_1)


def to_json_value(value):
    return json.loads(
        json.dumps(value, default=lambda v: v.value if isinstance(v, Route) else to_legacy_dict(v))
    )


def drop_new_keys(value, stored):
    """Return `value` without the keys that were added after `stored` was written."""
    if isinstance(value, dict) and isinstance(stored, dict):
        return {
            key: drop_new_keys(item, stored[key]) for key, item in value.items() if key in stored
        }
    if isinstance(value, list) and isinstance(stored, list) and len(value) == len(stored):
        return list(map(drop_new_keys, value, stored, strict=False))
    return value


def matches_stored(value, stored):
    return drop_new_keys(value, stored) == stored


def rename_keys(value, **old_names):
    return {old_names.get(name, name): item for name, item in to_json_value(value).items()}


# These functions convert models to the field names of release 0.1.0, independently of the
# production serialization code.


def to_legacy_person(person):
    return rename_keys(person, opened_dm="reached")


def to_legacy_seat(seat, private_seat=EMPTY_PRIVATE_SEAT):
    routing, auto_move = seat.routing, private_seat.auto_move
    origin_names = {MoveOrigin.FORCED: "forced", MoveOrigin.TIMEOUT: "late"}
    assert routing.route is Route.DM and not routing.open_routes & routing.closed_routes
    return {
        "person": seat.person and to_legacy_person(seat.person),
        **{name: to_legacy_dict(seat)[name] for name in ("language", "level")},
        "page": private_seat.submenu,
        "reach": False
        if Route.DM in routing.closed_routes
        else Route.DM in routing.open_routes or None,
        "whispers": Route.GROUP in routing.open_routes,
        **to_json_value(seat.score),
        **to_json_value(seat.status),
        **to_json_value(seat.activity),
        "played_for": auto_move and [origin_names[auto_move.origin], auto_move.move],
        **rename_keys(seat.timing, declined="mused"),
    }


def to_legacy_table(table, private):
    location = to_json_value(table.location)
    leaderboard_id, slot = location.pop("pool"), location.pop("spot")
    assert leaderboard_id == location["chat"] and slot in (
        None,
        (location["place"] or {}).get("channel", ""),
    )
    field_names = ("id", "kind", "host", "version", "stage", "ending", "page")
    return {
        **{name: to_legacy_dict(table)[name] for name in field_names},
        **location,
        "adrift": slot is None,
        **rename_keys(table.settings, turns="tempo"),
        **to_json_value(replace(table.enrollment, waitlist=())),
        "seats": [
            to_legacy_seat(seat, private.get_seat(index)) for index, seat in enumerate(table.seats)
        ],
        "queue": list(map(to_legacy_seat, table.enrollment.waitlist)),
        **to_json_value(table.deal),
        **to_json_value(table.timestamps),
        "typed": list(table.request_hashes),
    }


def load_fixture(db, fixture, version=1):
    """Create schema `version` in the empty database `db` and insert the rows of `fixture`."""
    migrator.upgrade_schema(db, "", version)
    metadata = sa.MetaData()
    metadata.reflect(db, only=lambda name, _: name != migrator.VERSION_TABLE)
    with closing(sqlite3.connect(f"{fixture.as_uri()}?immutable=1", uri=True)) as source:
        source.row_factory = sqlite3.Row
        for table in metadata.sorted_tables:
            for row in source.execute(f"SELECT * FROM {table.name}"):
                db.execute(table.insert(), dict(row))


async def copy_fixture(directory, version, database):
    """Copy the fixture in `directory` to the SQLite or PostgreSQL `database`, and return that."""
    if not engines.is_postgres(database):
        return shutil.copy(directory / "database.sqlite", database)
    async with engines.open_engine(database) as engine, engine.connect() as db:
        await db.run_sync(load_fixture, directory / "database.sqlite", version)
        await db.commit()
    return database


@pytest.fixture
async def schema_1_database(database):
    return await copy_fixture(SCHEMA_1, 1, database)


async def test_migration_preserves_every_schema_1_value(schema_1_database, tmp_path):
    async with open_repositories(schema_1_database, str(tmp_path)) as repositories:
        tables = await repositories.tables.list_tables()
        assert len(tables) == len(EXPECTED["tables"])
        assert matches_stored(
            {saved.table.id: to_legacy_table(saved.table, saved.private) for saved in tables},
            EXPECTED["tables"],
        )
        assert [saved.record for saved in tables if saved.record] == [EXPECTED["record"]]
        for person in EXPECTED["people"]:
            assert matches_stored(
                to_legacy_person(await repositories.users.find_person(User(**person["user"]))),
                person,
            )
        for chat_number, chat in enumerate(EXPECTED["chats"], 1):
            loaded_chat = await repositories.users.get_or_create_chat(
                Channel("chat", f"-{chat_number}")
            )
            assert matches_stored(rename_keys(loaded_chat, turns="tempo"), chat)
        messages = [
            rename_keys(message, name="slot")
            for message in await repositories.messages.list_messages()
        ]
        assert matches_stored(messages, EXPECTED["messages"])
    assert await migrator.read_stored_version(schema_1_database) == migrator.get_latest_version()


def to_schema_2_table(saved):
    """Return `saved` with its private state in its seats, where schemas 2 and 3 stored it."""
    value = to_json_value(saved)
    for index, seat in enumerate(value["table"]["seats"]):
        private_seat = saved.private.get_seat(index)
        seat["page"], seat["activity"]["played_for"] = private_seat.submenu, private_seat.auto_move
    return value


async def read_schema_2_values(repositories):
    chats = [
        await repositories.users.find_chat(Channel("chat", group_id))
        for group_id in ("-100", "-500")
    ]
    accounts = ("user1", "user2", "user3", "full")
    return to_json_value(
        {
            "tables": {
                saved.table.id: to_schema_2_table(saved)
                for saved in await repositories.tables.list_tables()
            },
            "chats": chats,
            "people": [
                await repositories.users.find_person(User("chat", account)) for account in accounts
            ],
            "messages": sorted(
                await repositories.messages.list_messages(),
                key=lambda message: (message.owner_id, message.name),
            ),
            "leaderboard": await repositories.ratings.get_leaderboard(chats[0].id, "durak"),
            "session": await repositories.users.find_session("a hash", 0),
            "last record": await repositories.ratings.find_record(chats[0].id),
        }
    )


async def read_schema_3_values(repositories):
    """Return the values from `read_schema_2_values` and those that schema 3 added."""
    chat, ann = (
        await repositories.users.find_chat(Channel("telegram", "-300")),
        User("telegram", "id-Ann"),
    )
    added_values = {
        "rulings": await repositories.moderation.list_actions(chat.id, None, 0, 10),
        "seasons": [
            await repositories.ratings.get_leaderboard(chat.id, "durak", season=n)
            for n in (0, 1, 2)
        ],
        "stats": await repositories.ratings.get_stats(
            (await repositories.users.find_person(ann)).id, chat.id
        ),
        "tournaments": await repositories.tournaments.load_tournaments(),
    }
    stored = await read_schema_2_values(repositories) | to_json_value(added_values)
    # Schema 3 stored table messages and tournament messages separately.
    messages = stored["messages"]
    return stored | {
        "messages": [m for m in messages if m["table"] in stored["tables"]],
        "tournament messages": [m for m in messages if m["table"] not in stored["tables"]],
    }


@pytest.mark.parametrize(
    ("fixture", "version", "read_values"),
    [(SCHEMA_2, 2, read_schema_2_values), (SCHEMA_3, 3, read_schema_3_values)],
    ids=["2", "3"],
)
async def test_migration_and_rating_rebuild_preserve_schema_2_and_3_values(
    database, tmp_path, fixture, version, read_values
):
    expected = read_expected(fixture)
    async with open_repositories(
        await copy_fixture(fixture, version, database), str(tmp_path)
    ) as repositories:
        assert matches_stored(await read_values(repositories), expected)
        await repositories.ratings.rebuild_ratings()
        assert matches_stored(await read_values(repositories), expected)


def find_default_fields(value, path=""):
    """Yield the dotted path of each nested field of `value` that equals its default.

    A round trip cannot detect that serialization omits such a field.
    """
    if isinstance(value, tuple) and value:
        yield from find_default_fields(value[0], path)
    for field in fields(value) if is_dataclass(value) else ():
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if (field_value := getattr(value, field.name)) == default:
            yield f"{path}{field.name}"
        yield from find_default_fields(field_value, f"{path}{field.name}.")


async def test_every_model_field_round_trips_through_serialization(database_file):
    """Fail for a new model field until it is serialized and has a non-default value here."""
    async with open_repositories(
        shutil.copy(SCHEMA_3 / "database.sqlite", str(database_file))
    ) as repositories:
        tables = {saved.table.id: saved.table for saved in await repositories.tables.list_tables()}
        chat = await repositories.users.get_or_create_chat(Channel("chat", "-500"))
        person = await repositories.users.find_person(User("chat", "full"))
        await repositories.users.save_chat(chat)
        await repositories.users.save_person(person)
        assert await repositories.users.find_chat(Channel("chat", "-500")) == chat
        assert await repositories.users.find_person(person.user) == person
    populated_table = tables["00000000000a"]
    # The active route is not saved, because ephemeral messages and web connections do not survive a
    # restart.
    default_fields = [
        name for name in find_default_fields(populated_table) if not name.startswith("enrollment.")
    ]
    assert default_fields == ["seats.routing.route"] and all(astuple(populated_table.enrollment))
    assert not [
        *find_default_fields(chat),
        *find_default_fields(replace(person, game_counts={"dos": 1})),
    ]
    for table in (populated_table, *tables.values()):
        assert to_json_value(decode_json(Table, encode_json(table))) == to_json_value(table)


def test_routes_that_end_with_the_process_are_not_restored():
    routing = Routing(Route.WEB, Route.DM | Route.GROUP | Route.WEB, Route.DM | Route.GROUP)
    assert decode_json(Routing, encode_json(routing)) == Routing(
        Route.DM, Route.DM | Route.GROUP, Route.DM
    )
