"""Tests that schema 4's stored JSON loads unchanged.

In the fixture, each optional field has a non-default value in one row and its default in another.
`expected.json` lists every value, so renaming a field or changing its default fails this test.
"""

import json
from dataclasses import fields

from bot.core import Channel, User
from bot.core.models import Route
from bot.repositories import open_repositories
from tests.integration.storage.test_every_field import copy_fixture, matches_stored
from tests.support.paths import FIXTURE_DIRECTORY

SCHEMA_4 = FIXTURE_DIRECTORY / "schema4-every-field"


def serialize_value(value):
    if isinstance(value, Route):
        return value.value
    return {field.name: getattr(value, field.name) for field in fields(value)}


async def read_models(repositories):
    users = repositories.users
    return {
        "tables": await repositories.tables.list_tables(),
        "tournaments": await repositories.tournaments.load_tournaments(),
        "people": [await users.find_person(User("chat", name)) for name in ("full", "default")],
        "chats": [await users.find_chat(Channel("chat", name)) for name in ("-500", "default")],
    }


async def test_every_schema_4_value_loads_unchanged(database, tmp_path):
    await copy_fixture(SCHEMA_4, 4, database)
    async with open_repositories(database, str(tmp_path)) as repositories:
        values = json.loads(json.dumps(await read_models(repositories), default=serialize_value))
    assert matches_stored(values, json.loads((SCHEMA_4 / "expected.json").read_bytes()))
