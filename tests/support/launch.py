"""Runs `durakdos` without delays, rate limits or pictures.

If `LOOPBACK_DISCORD` is set, the Discord client connects to that address.
"""

import os
from functools import partial

import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from bot.cli import main
from bot.delivery.sender import RateLimits
from bot.features.tables.limits import NO_DELAYS
from bot.server import lifecycle

if __name__ == "__main__":
    if address := os.environ.get("LOOPBACK_DISCORD"):
        Route.BASE = f"http://{address}/api/v10"
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(f"ws://{address}/")
    lifecycle.run_server = partial(
        lifecycle.run_server, delays=NO_DELAYS, rate_limits=RateLimits(), render_pictures=False
    )
    main()
