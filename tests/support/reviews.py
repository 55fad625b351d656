"""Fixtures for review tests: a recorded game, and a review worker that a test can block."""

import threading
from dataclasses import replace
from functools import cache

import pytest

import engine
from bot.core.worker_pool import _Worker
from bot.features.review import commands as command
from bot.features.review import review_queue
from bot.features.tables.models import MoveOrigin
from bot.features.tables.operations import lobby, play
from bot.features.tables.state import TableState
from engine.ai.durak.endgame import is_endgame
from engine.ai.players import choose_player_move
from engine.analysis import advice, review_game
from engine.analysis.decisions import list_decisions
from engine.analysis.proofs import generate_endgame_annotations
from tests.support.engine.mistakes import BLUNDER_RECORD


@pytest.fixture
def no_advice(monkeypatch):
    """Disable network-based advice, leaving only the proven annotations, which are fast."""
    monkeypatch.setattr(advice, "detect_mistake", lambda decision: None)


@pytest.fixture
def greedy_advice(monkeypatch):
    """Replace the network with the greedy policy, so that retraining does not affect tests."""

    def evaluate_moves(view):
        best_move = choose_player_move(view, "greedy", 0)
        return {best_move: 1.0} | {move: 0.0 for move in view.legal if move != best_move}

    monkeypatch.setattr(advice, "evaluate_moves", evaluate_moves)


@cache
def find_last_mistake(seat):
    endgame_decisions = [
        decision
        for decision in list_decisions(BLUNDER_RECORD, [seat])
        if is_endgame(decision.before)
    ]
    return next(filter(None, generate_endgame_annotations(endgame_decisions, 10**6)))


@pytest.fixture
def blunder_deal(monkeypatch):
    """Deal every table with the seed of `BLUNDER_RECORD`."""
    original_start = lobby.start_game

    def start_with_recorded_seed(state, now):
        started_state = original_start(state, now)
        record = {**started_state.deal, "seed": BLUNDER_RECORD["seed"]}
        table = replace(started_state.table, seats=state.table.seats)
        return play.sync_with_game(
            TableState(table, engine.replay(record), record), now, None, True
        )

    monkeypatch.setattr(lobby, "start_game", start_with_recorded_seed)


async def play_recorded_moves(app, table_id, record=BLUNDER_RECORD, origin=MoveOrigin.PERSON):
    """Play all the moves of `record` in one commit."""

    def apply_moves(state, now):
        for line in record["moves"]:
            state = play.apply_move(state, now, int(line[0]), engine.Move.parse(line[2:]), origin)
        return state

    await app.tables.apply_operation(table_id, apply_moves)
    await app.wait_until_idle()


@pytest.fixture
def review_gate(monkeypatch, no_advice):
    """Run reviews in a thread, and yield an event that blocks them at 50% while it is clear."""
    gate = threading.Event()
    gate.set()

    def review_after_gate(record, seats, report_progress):
        report_progress(0.5)
        assert gate.wait(20)
        return review_game(record, seats)

    call_in_process = _Worker.call_function

    def call_review_in_thread(worker, function, args, progress):
        if progress:
            return function(*args, report_progress=progress)
        return call_in_process(worker, function, args, progress)

    monkeypatch.setattr(review_queue, "review_game", review_after_gate)
    monkeypatch.setattr(_Worker, "call_function", call_review_in_thread)
    monkeypatch.setattr(command, "PROGRESS_INTERVAL_SECONDS", 0.01)
    yield gate
    gate.set()
