"""Fixtures that keep discord.py on loopback and make deals deterministic."""

import random
import socket

import pytest
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from tests.support.seeded_secrets import build_seeded_secrets


@pytest.fixture(autouse=True)
def closed_address(monkeypatch):
    """Point discord.py at a closed loopback port, so that no request can reach Discord."""
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed_socket.getsockname()[1]}"
        monkeypatch.setattr(Route, "BASE", f"http://{address}/api/v10")
        monkeypatch.setattr(DiscordWebSocket, "DEFAULT_GATEWAY", yarl.URL(f"ws://{address}/"))
        yield address


@pytest.fixture(autouse=True)
def deterministic_deals(monkeypatch):
    rng = random.Random(1)
    fake_secrets = build_seeded_secrets(rng)
    monkeypatch.setattr("bot.features.tables.operations.lobby.secrets", fake_secrets)
