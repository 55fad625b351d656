"""System clock jumps and process stalls do not expire turns, games or accounts."""

import random

import pytest

from bot.core import WEB_PLATFORM, Person, SystemClock, User
from bot.core.clock import STEP_DELAY_SECONDS
from bot.features.tables.models import Stage
from bot.features.tables.scheduler import DeadlineScheduler
from bot.features.users.session_tokens import SessionTokens
from bot.features.users.sessions import GUEST_TTL_SECONDS
from tests.support.app_harness import AppHarness
from tests.support.clock import ManualTimeSource
from tests.support.tournament_driver import TournamentDriver

HOUR, DAY = 3600, 86400
OFFSETS = [2 * HOUR, -2 * HOUR, 93 * DAY, -93 * DAY]
STEP_SECONDS = STEP_DELAY_SECONDS + 3


class SystemClockHarness(AppHarness):
    """An app harness whose `SystemClock` reads a time source that the test controls."""

    async def __aenter__(self):
        self.time_source = getattr(self, "time_source", None) or ManualTimeSource(self.clock)
        self.options["clock"] = SystemClock(self.time_source)
        return await super().__aenter__()

    async def stall(self, seconds):
        """Advance the clock by `seconds` without running callbacks, as under SIGSTOP."""
        self.clock.time += seconds
        await self.advance_time(0)

    async def disturb_clock(self, disturbance, seconds):
        if disturbance == "stall":
            return await self.stall(abs(seconds))
        self.time_source.system_offset += seconds
        if disturbance in ("restart", "wrong_boot"):
            await self.restart()
        if disturbance in ("brief", "wrong_boot"):
            await self.advance_time(8)
            self.time_source.system_offset -= seconds
        await self.advance_time(STEP_SECONDS)
        for table_id in list(self.app.tables.by_id):  # A change recomputes the deadlines.
            self.app.tables.redraw_table(table_id)
        return await self.advance_time(0)

    @property
    def session_tokens(self):
        return self.app.services[SessionTokens]

    async def add_guest(self, name):
        person = await self.app.repositories.users.save_person(
            Person(0, User(WEB_PLATFORM, name), name)
        )
        return (await self.session_tokens.issue_token(person))[0]


@pytest.fixture
async def harness(create_database, no_logged_errors):
    async with SystemClockHarness(create_database("app.db")) as harness:
        yield harness


def count_missed_turns(harness):
    return sum(seat.status.missed_turn_count for seat in harness.table.seats)


async def start_rated_game(harness, ann, bob, **options):
    await harness.start_game(ann, bob, **options)
    await harness.play_until(lambda state: state.game.step >= 2)


all_disturbances = pytest.mark.parametrize(
    "disturbance", ["brief", "lasting", "restart", "wrong_boot", "stall"]
)
all_offsets = pytest.mark.parametrize("seconds", OFFSETS)


@all_disturbances
@all_offsets
async def test_clock_disturbance_skips_no_turn_and_timer_keeps_running(
    harness, ann, bob, disturbance, seconds
):
    await start_rated_game(harness, ann, bob)
    step = harness.state.game.step
    await harness.disturb_clock(disturbance, seconds)
    assert harness.table.is_unfinished and harness.state.game.step == step
    assert harness.app.clock.now() == pytest.approx(harness.time_source.get_system_time(), abs=1)
    (countdown,) = (span.target for span in harness.board.spans if isinstance(span.target, float))
    assert 0 < countdown - harness.time_source.get_system_time() <= 60
    await harness.advance_time(61)
    assert count_missed_turns(harness) == 1


async def test_a_brief_jump_does_not_change_the_remaining_turn_time(harness, ann, bob):
    await start_rated_game(harness, ann, bob)
    await harness.disturb_clock("brief", 2 * HOUR)
    await harness.advance_time(59 - 8 - STEP_SECONDS)
    assert count_missed_turns(harness) == 0
    await harness.advance_time(2)
    assert count_missed_turns(harness) == 1


@pytest.mark.parametrize("disturbance", ["brief", "lasting", "wrong_boot", "stall"])
async def test_a_jump_does_not_count_as_waiting_in_a_game_with_no_limit(
    harness, ann, bob, disturbance
):
    await start_rated_game(harness, ann, bob, settings=["turn=0"])
    assert harness.table.settings.turn_settings.turn_seconds == 0
    await harness.disturb_clock(disturbance, 3 * DAY)
    await harness.advance_time(HOUR + 60)
    assert harness.table.is_unfinished and not harness.table.overdue_indexes


async def test_a_move_typed_during_a_stall_counts(harness, ann, bob):
    await harness.start_game(ann, bob)
    mover = harness.get_current_player()
    await harness.stall(2 * HOUR)
    assert not (
        await mover.send_command(f"/{mover.view.legal[0]}", age_seconds=2 * HOUR - 10)
    ).error_code
    assert harness.state.game.step == 1


async def test_pause_persists_across_clock_step(harness, ann, bob):
    await start_rated_game(harness, ann, bob)
    await ann.send_command("/pause")
    await harness.disturb_clock("lasting", 2 * HOUR)
    assert harness.table.is_paused


async def test_a_backward_step_during_an_outage_expires_no_table(harness, ann, bob):
    await start_rated_game(harness, ann, bob)
    await harness.app.services[DeadlineScheduler].handle_connection_change("chat", False)
    await harness.disturb_clock("lasting", -2 * HOUR)
    await harness.app.services[DeadlineScheduler].handle_connection_change("chat", True)
    await harness.advance_time(1)
    assert harness.table.is_unfinished


@pytest.mark.parametrize("seed", range(3))
async def test_game_with_random_clock_jumps_ends_without_forfeit(harness, ann, bob, seed):
    rng = random.Random(seed)
    await harness.start_game(ann, bob)
    while harness.table.stage is Stage.PLAYING:
        disturbance = rng.choice(["brief", "lasting", "wrong_boot", "stall"])
        await harness.disturb_clock(disturbance, rng.choice(OFFSETS))
        assert count_missed_turns(harness) == 0
        next_step = harness.state.game.step + rng.randint(3, 20)
        await harness.play_until(lambda state, step=next_step: state.game.step >= step)
    assert harness.state.game.result and not harness.table.forfeited_indexes


@pytest.mark.parametrize(
    ("disturbance", "seconds"),
    [("brief", 2 * HOUR), ("lasting", 2 * HOUR), ("lasting", -2 * HOUR), ("restart", -2 * HOUR)],
)
async def test_a_tournament_keeps_its_remaining_time(harness, disturbance, seconds):
    tournament_driver = TournamentDriver(harness)
    await tournament_driver.start_tournament(4, "dos 30")
    await harness.disturb_clock(disturbance, seconds)
    await harness.restart()
    assert 29 * 60 < tournament_driver.tournament.deadline - harness.app.clock.now() <= 30 * 60


@all_disturbances
async def test_clock_disturbance_does_not_end_tournament_games(harness, disturbance):
    tournament_driver = TournamentDriver(harness)
    await tournament_driver.start_tournament(4, "dos 30")
    await harness.advance_time(20)
    table_ids = [table.id for table in tournament_driver.active_tables]
    await harness.disturb_clock(disturbance, 2 * HOUR)
    harness.app.tournaments.notify_listeners(tournament_driver.tournament.id)
    await harness.advance_time(1)
    assert table_ids and [table.id for table in tournament_driver.active_tables] == table_ids


@all_disturbances
@pytest.mark.parametrize("seconds", [93 * DAY, -93 * DAY])
async def test_clock_disturbance_erases_no_guest(harness, disturbance, seconds):
    tokens = [await harness.add_guest("Before")]
    await harness.disturb_clock(disturbance, seconds)
    tokens.append(await harness.add_guest("During"))
    harness.time_source.system_offset = 0
    await harness.restart()
    tokens.append(await harness.add_guest("After"))
    assert all([await harness.session_tokens.find_session(token) for token in tokens])


async def test_restarts_do_not_postpone_the_erasure_of_an_absent_guest(harness):
    token = await harness.add_guest("Absent")
    for index in range(GUEST_TTL_SECONDS // (5 * DAY) + 1):
        harness.clock.time += 5 * DAY
        session_tokens = SessionTokens(harness.app.repositories.users, harness.clock)
        await session_tokens.issue_token(
            await harness.app.repositories.users.save_person(
                Person(0, User("chat", "1"), str(index))
            )
        )
    assert not await session_tokens.find_session(token)
