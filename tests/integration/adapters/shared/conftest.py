from tests.support.discord.fixtures import closed_address  # noqa: F401
from tests.support.platform_fixtures import driver_context  # noqa: F401
from tests.support.telegram.fixtures import (
    clock,  # noqa: F401
    fast_polling,  # noqa: F401
    telegram,  # noqa: F401
    telegram_harness,  # noqa: F401
)
