import random

import pytest

from bot.features.tables.operations import lobby
from bot.features.tournaments import operations
from tests.support.seeded_secrets import build_seeded_secrets


@pytest.fixture(autouse=True)
def _deterministic_secrets(monkeypatch):
    for module in (lobby, operations):
        monkeypatch.setattr(module, "secrets", build_seeded_secrets(random.Random(1)))
