import random

import pytest

from bot.features.tournaments import operations
from tests.support.seeded_secrets import build_seeded_secrets
from tests.support.tournament_driver import TournamentDriver


@pytest.fixture(autouse=True)
def _deterministic_pairings(request, monkeypatch):
    monkeypatch.setattr(
        operations, "secrets", build_seeded_secrets(random.Random(request.node.name))
    )


@pytest.fixture
def tournament_driver(harness):
    return TournamentDriver(harness)
