import pytest

from bot.core.tasks import TaskSet
from tests.support.clock import ManualClock


@pytest.fixture
def clock():
    return ManualClock(start=0)


@pytest.fixture
def tasks():
    return TaskSet()
