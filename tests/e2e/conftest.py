from tests.support.postgres import postgres  # noqa: F401
from tests.support.process_harness import process_harness  # noqa: F401
