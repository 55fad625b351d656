from tests.support.discord.fixtures import closed_address, deterministic_deals  # noqa: F401
