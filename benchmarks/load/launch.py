"""Run the bot, enabling only the features named in argv: `budgets`, `pictures`, `pauses`."""

import sys

from bot.config import load
from bot.delivery.sender import RateLimits
from bot.features.tables.limits import NO_DELAYS, Delays
from bot.server.lifecycle import run_server

if __name__ == "__main__":
    config_path, *enabled_features = sys.argv[1:]
    rate_limits = None if "budgets" in enabled_features else RateLimits()
    delays = Delays() if "pauses" in enabled_features else NO_DELAYS
    sys.exit(
        run_server(
            load(config_path),
            delays=delays,
            rate_limits=rate_limits,
            render_pictures="pictures" in enabled_features,
        )
    )
