"""Test that a computer's move applies only to the position and seat it was computed for."""

import asyncio

import pytest

import engine
from bot.features.tables.scheduler import DeadlineScheduler
from tests.support.app_harness import build_deck

# Diamonds are trumps. Ann leads, and can throw in a second seven.
DEAL = build_deck("7C 7H 6D QS AH JD", "JC 6C 9H 7D KS 8S", then="AD")


class BlockingSearchPool:
    """A fake search pool whose searches block until the test releases them."""

    def __init__(self):
        self.pending_searches = asyncio.Queue()

    async def suggest_move(self, view, level, seed):
        self.pending_searches.put_nowait(release := asyncio.Event())
        await release.wait()
        return engine.suggest(view)

    def close(self):
        pass


@pytest.mark.parametrize("concurrent_command", ["attack 7h", "pause"])
async def test_move_computed_for_stale_state_is_discarded(
    harness, ann, stack_deck, concurrent_command
):
    stack_deck(DEAL)
    await harness.start_game(ann, computers=1, settings=["preset=1"])
    original_pool, blocking_pool = (
        harness.app.services[DeadlineScheduler].search_pool,
        BlockingSearchPool(),
    )
    harness.app.services[DeadlineScheduler].search_pool = blocking_pool
    await ann.play_move("attack 7C")
    wait_task = asyncio.create_task(harness.advance_time(2))
    release = await blocking_pool.pending_searches.get()

    name, _, text = concurrent_command.partition(" ")
    assert not (
        await harness.app.dispatcher.handle_command(ann.build_request(harness.group), name, text)
    ).error_code
    step, harness.app.services[DeadlineScheduler].search_pool = (
        harness.state.game.step,
        original_pool,
    )
    changes = []
    harness.app.tables.on_changed.append(
        lambda *_: changes.append((harness.clock.now(), harness.state))
    )
    released_at = harness.clock.now()
    release.set()
    await wait_task
    assert all(
        state.game.step == step for changed_at, state in changes if changed_at == released_at
    )
    assert concurrent_command != "pause" or harness.state.game.step == step
