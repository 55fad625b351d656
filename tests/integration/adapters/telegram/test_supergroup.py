"""All data of a group is migrated when the group becomes a supergroup."""

import asyncio

import pytest

from bot.core.errors import StorageError
from tests.support.error_messages import find_error_code


async def create_group_with_result(telegram_harness):
    old_group, ann, bob = telegram_harness.create_group(2, chat_type="group", has_bot=False)
    await telegram_harness.restart(allowed_chats=[str(old_group.id)])
    await old_group.add_bot(ann)
    table = await telegram_harness.start_game(
        old_group, ann, bob, game="dos", setup_labels=["1 round"]
    )
    for _ in range(8):
        await table.play_move()
    await ann.send_command("/stop", old_group)
    return old_group, ann, table


async def assert_group_migrated(telegram_harness, supergroup, ann):
    await ann.send_command("/leaderboard", supergroup)
    assert supergroup.last_message.text.count("1 game") == 2
    post_count = supergroup.post_count
    await supergroup.add_bot(ann)  # Telegram sends this update on migration.
    assert supergroup.post_count == post_count
    lobby = await telegram_harness.create_lobby(supergroup, ann, game="")
    assert lobby.state.table.game_type == "dos" and lobby.state.table.settings.rules


@pytest.mark.parametrize("has_open_table", [True, False], ids=["a table is open", "none is"])
async def test_group_is_migrated_without_migration_notice(telegram_harness, has_open_table):
    old_group, ann, _ = await create_group_with_result(telegram_harness)
    if not has_open_table:
        await telegram_harness.advance_time(4 * 3600)
    await assert_group_migrated(
        telegram_harness, await old_group.migrate_to_supergroup(notify_bot=False), ann
    )


async def test_migration_is_retried_after_storage_error(telegram_harness, monkeypatch):
    old_group, ann, _ = await create_group_with_result(telegram_harness)
    write_rejected = asyncio.Event()

    async def raise_locked_error(*_):
        write_rejected.set()
        raise StorageError("locked")

    with monkeypatch.context() as patch:
        patch.setattr(telegram_harness.app.repositories.users, "migrate_chat", raise_locked_error)
        upgrade_task = asyncio.create_task(old_group.migrate_to_supergroup())
        await write_rejected.wait()
        assert telegram_harness.telegram.updates
    await telegram_harness.advance_time(5)
    await assert_group_migrated(telegram_harness, await upgrade_task, ann)


async def test_allowlist_follows_migration_of_group_without_games(telegram_harness):
    old_group, ann = telegram_harness.create_group(1, chat_type="group")
    await telegram_harness.restart(allowed_chats=[str(old_group.id)])
    await telegram_harness.create_lobby(
        await old_group.migrate_to_supergroup(notify_bot=False), ann
    )
    await ann.send_command("/play", telegram_harness.telegram.create_group("Strangers", ann))
    assert find_error_code(ann.last_message.text) == "not_allowed"
