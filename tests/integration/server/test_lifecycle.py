"""Tests for the process's handling of errors that real services cannot produce on demand."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from bot.app import App
from bot.config import Config
from bot.core.errors import OperatorError
from bot.delivery.sender import RateLimits
from bot.server import lifecycle


@pytest.fixture
def run_process(monkeypatch):
    """Return a function that runs the process with stubs for the two platform adapters."""

    async def run_process(run_telegram, run_discord):
        monkeypatch.setattr(App, "run_telegram", run_telegram)
        monkeypatch.setattr(App, "run_discord", run_discord)
        config = Config(database=":memory:", telegram={"token": "1:a"}, discord={"token": "a.b"})
        await asyncio.wait_for(lifecycle.ServerProcess(config, {}).run(), 30)

    return run_process


async def test_lost_lock_detaches_senders_before_adapter_cleanup(run_process, monkeypatch):
    lock_lost, senders = asyncio.Event(), []

    @contextlib.asynccontextmanager
    async def hold_fake_lock(database, on_wait):
        yield SimpleNamespace(wait_until_lost=lock_lost.wait)

    async def run_until_cancelled(app, stop):
        app.delivery.attach_sender("telegram", SimpleNamespace(rate_limits=RateLimits()))
        lock_lost.set()
        try:
            await asyncio.Event().wait()
        finally:
            senders.append(app.delivery.queues["telegram"].sender)

    monkeypatch.setattr(lifecycle, "hold_leader_lock", hold_fake_lock)
    monkeypatch.setattr(lifecycle, "SHUTDOWN_GRACE_SECONDS", 3600)
    with pytest.raises(OperatorError, match="Lost the lock"):
        await run_process(run_until_cancelled, lambda app, stop: stop.wait())
    assert senders == [None]


async def test_crashed_adapter_restarts_without_stopping_the_other(run_process, monkeypatch):
    events = []

    async def run_until_stopped(app, stop):
        await stop.wait()
        events.append("the other stops")

    async def raise_error(app, stop):
        events.append("starts")
        raise KeyError if len(events) < 3 else OperatorError("refused")

    monkeypatch.setattr(lifecycle, "MIN_RETRY_SECONDS", 0)
    with pytest.raises(OperatorError, match="refused"):
        await run_process(run_until_stopped, raise_error)
    assert events == ["starts", "starts", "starts", "the other stops"]


async def test_adapter_is_cancelled_after_the_shutdown_timeout(run_process, monkeypatch, caplog):
    async def raise_operator_error(app, stop):
        raise OperatorError("refused")

    monkeypatch.setattr(lifecycle, "SHUTDOWN_GRACE_SECONDS", 0)
    with pytest.raises(OperatorError, match="refused"):
        await run_process(lambda app, stop: asyncio.Event().wait(), raise_operator_error)
    assert "stop_cut_short" in caplog.text
