from tests.support.telegram.fixtures import (
    clock,  # noqa: F401
    fast_polling,  # noqa: F401
    telegram,  # noqa: F401
    telegram_config,  # noqa: F401
    telegram_harness,  # noqa: F401
)
