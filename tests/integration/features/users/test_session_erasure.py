"""Erasing a person also deletes their web sessions."""

from tests.support.store_factory import dump_database, execute_sql


async def test_erasure_deletes_only_the_sessions_of_that_person(factory, repositories, database):
    for session_hash, person in [("erased-hash", factory.ann), ("retained-hash", factory.bob)]:
        await execute_sql(
            database, f"INSERT INTO sessions VALUES ('{session_hash}', {person.id}, 'series', 1e10)"
        )
    await repositories.users.erase_person(factory.ann)
    rows = str(await dump_database(database))
    assert "erased-hash" not in rows
    assert "retained-hash" in rows
