"""Test the reply and table state when a commit fails or its outcome is unknown."""

import pytest

from bot.core.errors import CommitUnknownError, StorageError


@pytest.fixture
async def mover(harness, ann, bob):
    await harness.start_game(ann, bob)
    await harness.get_current_player().send_private_command(
        "/hand"
    )  # Otherwise the first callback commits `opened_dm`.
    return harness.get_current_player()


def fail_commits(patch, repository, error, *, is_stored):
    commit = repository.commit_changes

    async def commit_and_fail(*changes):
        if is_stored:
            await commit(*changes)
        raise error

    patch.setattr(repository, "commit_changes", commit_and_fail)


async def test_unacknowledged_commit_is_confirmed_by_reload(harness, mover, monkeypatch):
    fail_commits(
        monkeypatch, harness.app.repositories.tables, CommitUnknownError("lost"), is_stored=True
    )
    assert not (await mover.play_move()).error_code and harness.state.game.step == 1


@pytest.mark.parametrize("is_stored", [True, False])
async def test_failed_reload_reports_unknown_commit_outcome(harness, mover, monkeypatch, is_stored):
    async def raise_storage_error(*_):
        raise StorageError("down")

    with monkeypatch.context() as patch:
        fail_commits(
            patch, harness.app.repositories.tables, CommitUnknownError("lost"), is_stored=is_stored
        )
        patch.setattr(harness.app.repositories.tables, "find_table", raise_storage_error)
        assert (await mover.play_move()).error_code == "unsure"
    await harness.advance_time(5)
    assert harness.state.game.step == is_stored


async def test_failed_commit_restarts_turn_timer(harness, mover, monkeypatch):
    await harness.advance_time(55)
    with monkeypatch.context() as patch:
        fail_commits(patch, harness.app.repositories.tables, StorageError("full"), is_stored=False)
        assert (await mover.play_move()).error_code == "store"
    await harness.advance_time(55)
    assert harness.state.game.step == 0
