"""A stateful simulation of players, with platform errors, storage errors and crashes.

The default run is deterministic. `SIMULATION_RUNS=500 pytest -s tests/integration/simulation`
runs 500 simulations from a new seed and prints how often each state was reached. A failure lists
its steps, which can be pasted into a test.
"""

import os
from collections import Counter
from functools import partial
from typing import ClassVar

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.support.simulation import invariants
from tests.support.simulation.adversary import EVASION_ACTIONS, Adversary
from tests.support.simulation.platform import SEND_FAULTS
from tests.support.simulation.players import SimulatedPlayers
from tests.support.simulation.process import SimulatedBot
from tests.support.simulation.runtime import STORE_FAULTS

PLATFORMS = st.sampled_from(["telegram", "discord"])
COMMANDS = ("/leave", "/kick", "/pause", "/join", "/forgetme", "/stop")
GROUP_CHANGES = ("move", "remove", "remove member")
LOSS_AVOIDANCE_SEQUENCES = (
    ["/cancel", "/stop"],
    ["no turn limit", *["/pause"] * 3],
    ["/kick", "forget"],
)
REQUIRED_STATES = {
    *(
        f"send: {error}"
        for error in (*SEND_FAULTS, "message not found", "unreachable", "migrated", "muted")
    ),
    *(f"store: {error}" for error in STORE_FAULTS),
    *(
        f"closed: {close_reason}"
        for close_reason in ("done", "stopped", "expired", "deserted", "removed")
    ),
    *("finished: durak", "finished: dos", "rated", "rematch", "house rules", "private table"),
    *(
        "two platforms",
        "kicked",
        "paused",
        "halted",
        "timed out",
        "seat reclaimed",
        "left mid-game",
    ),
    *("crash with work in flight", "ephemeral hand", "screens with cards", "screens converged"),
    *("catch", "chat migrated", "waitlisted", "closed: agreed", "forfeited", "claimed"),
    "rated despite evasion",
}


class SimulationStateMachine(RuleBasedStateMachine):
    """Hypothesis selects the rules, and a seeded RNG selects the player and the button."""

    state_counts: ClassVar = Counter()
    bot = None

    @initialize(seed=st.integers(0, 2**32), rate_limits=st.booleans())
    def start_simulation(self, seed, rate_limits):
        self.bot = SimulatedBot(seed, rate_limits).__enter__()
        self.players, self.is_last_step_complete = SimulatedPlayers(self.bot), True
        self.run_step(self.players.create_table)

    def run_step(self, action, *arguments):
        """Run `action`, then play a few moves so that its effects apply to a running game."""
        self.is_last_step_complete = False
        action(*arguments)
        self.bot.run_until_idle()
        self.players.play_turns(self.bot.rng.choice((0, 1, 3, 6)))
        self.is_last_step_complete = True

    def teardown(self):
        if not self.bot:
            return
        try:
            if self.is_last_step_complete:
                self.check_final_invariants()
        finally:
            self.bot.__exit__()
            self.state_counts.update(self.bot.coverage)

    def check_final_invariants(self):
        bot = self.bot
        invariants.assert_screens_converge(bot, self.players.blocked_users)
        invariants.assert_all_tables_close(bot)
        self.players.assert_can_open_tables()
        invariants.assert_all_tables_close(bot)
        invariants.assert_no_table_rows(bot)
        invariants.assert_results_counted_once(bot)
        invariants.assert_group_keeps_games(bot, self.players.channels[0])

    # Player actions

    @rule()
    def gather_players(self):
        self.run_step(self.players.create_table)

    @rule(move_count=st.sampled_from([15, 40]))
    def play_moves(self, move_count):
        self.run_step(self.players.play_turns, move_count)

    @rule()
    def play_full_game(self):
        self.run_step(self.players.play_to_end)

    @rule(count=st.integers(1, 6), is_concurrent=st.booleans())
    def send_random_input(self, count, is_concurrent):
        self.run_step(self.players.send_random_input, count, is_concurrent)

    @rule()
    def repeat_request(self):
        self.run_step(self.players.resend_request)

    @rule(command=st.sampled_from(COMMANDS))
    def send_command(self, command):
        self.run_step(self.players.send_table_command, command)

    @rule(tactics=st.lists(st.sampled_from(EVASION_ACTIONS), max_size=5))
    def attempt_loss_avoidance(self, tactics):
        self.run_step(Adversary(self.players).try_to_void_game, tactics)

    @rule()
    def cancel_game_by_agreement(self):
        self.run_step(self.players.vote_to_cancel)

    @rule()
    def route_hand_to_group(self):
        self.run_step(self.players.play_with_ephemeral_hand)

    @rule(is_deserted=st.booleans())
    def abandon_lobby(self, is_deserted):
        self.run_step(self.players.abandon_lobby, is_deserted)

    @rule()
    def make_player_idle(self):
        self.run_step(self.players.toggle_idle_player)

    @rule(seconds=st.sampled_from([3, 25, 70, 200, 1000, 2500, 90_000]))
    def advance_time(self, seconds):
        self.run_step(self.bot.advance_time, seconds)

    # Chat events

    @rule()
    def delete_message(self):
        self.run_step(self.players.delete_random_message)

    @rule()
    def toggle_private_chat(self):
        self.run_step(self.players.toggle_bot_block)

    @rule(change=st.sampled_from(GROUP_CHANGES), is_notified=st.booleans())
    def change_group(self, change, is_notified):
        self.run_step(self.players.change_group, change, is_notified)

    # Error injection

    @rule(seconds=st.sampled_from([3, 100, 5000]))
    def revoke_send_permission(self, seconds):
        self.run_step(self.players.mute_bot, seconds)

    @rule(skew=st.sampled_from([-3600, -60, 0, 60, 3600]))
    def restart_with_clock_skew(self, skew):
        self.bot.clock_skew = skew
        self.run_step(self.bot.crash_and_restart)

    @rule(platform_name=PLATFORMS, error=st.sampled_from(SEND_FAULTS), count=st.integers(1, 8))
    def inject_send_errors(self, platform_name, error, count):
        self.run_step(
            self.bot.platforms[platform_name].fault_injector.scripted_faults.extend, [error] * count
        )

    @rule(error=st.sampled_from(STORE_FAULTS), count=st.integers(1, 3))
    def inject_commit_errors(self, error, count):
        self.run_step(
            self.bot.database.commit_fault_injector.scripted_faults.extend, [error] * count
        )

    @rule(seconds=st.sampled_from([5, 40]))
    def simulate_full_disk(self, seconds):
        self.run_step(
            self.bot.database.fault_injector.start_random_faults, ["rejected"], 1, seconds
        )

    @rule(probability=st.sampled_from([0.05, 0.3]))
    def inject_random_errors(self, probability):
        for platform in self.bot.platforms.values():
            platform.fault_injector.start_random_faults(SEND_FAULTS, probability, 120)
        self.run_step(
            self.bot.database.fault_injector.start_random_faults, STORE_FAULTS, probability / 2, 120
        )

    @rule(platform_name=PLATFORMS, seconds=st.sampled_from([0, 10, 100, 2100]))
    def simulate_outage(self, platform_name, seconds):
        self.run_step(self.players.simulate_outage, platform_name, seconds)

    @rule(step_count=st.integers(1, 40), downtime=st.sampled_from([0, 5, 4000]))
    def schedule_crash(self, step_count, downtime):
        self.bot.steps_until_crash, self.bot.downtime = step_count, downtime
        self.run_step(self.players.send_random_input, 2, True)

    @rule()
    def clear_errors_and_check_screens(self):
        self.run_step(invariants.assert_screens_converge, self.bot, self.players.blocked_users)


def test_invariants_hold_under_random_actions_and_errors():
    run_count = int(os.environ.get("SIMULATION_RUNS", 0))
    run_settings = settings(
        max_examples=run_count or 8,
        stateful_step_count=30,
        derandomize=not run_count,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # Shrinking would shift the shared RNG sequence.
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    SimulationStateMachine.state_counts.clear()
    run_state_machine_as_test(SimulationStateMachine, settings=run_settings)
    print(
        *(
            f"{count:8} {state}"
            for state, count in sorted(SimulationStateMachine.state_counts.items())
        ),
        sep="\n",
    )
    assert (
        SimulationStateMachine.state_counts["moves"]
        and SimulationStateMachine.state_counts["screens converged"]
    )


def run_all_rules(machine):
    """Run every rule with every error type, since a few Hypothesis runs may miss some."""
    steps = [
        *(
            partial(machine.inject_send_errors, platform_name, error, 3)
            for platform_name in ("telegram", "discord")
            for error in SEND_FAULTS
        ),
        *(partial(machine.inject_commit_errors, error, 2) for error in STORE_FAULTS),
        *(partial(machine.send_command, command) for command in COMMANDS * 2),
        *(
            partial(machine.change_group, change, is_notified)
            for change in GROUP_CHANGES
            for is_notified in (0, 1)
        ),
        *(partial(machine.schedule_crash, steps, 4000) for steps in (2, 5, 9, 14)),
        *(
            partial(machine.simulate_outage, platform_name, 100)
            for platform_name in ("telegram", "discord")
        ),
        *(partial(machine.advance_time, seconds) for seconds in (25, 200, 200, 2500)),
        *(partial(machine.revoke_send_permission, seconds) for seconds in (3, 5000)),
        *(partial(machine.restart_with_clock_skew, skew) for skew in (3600, 60, -60)),
        *(partial(machine.attempt_loss_avoidance, tactics) for tactics in LOSS_AVOIDANCE_SEQUENCES),
        machine.cancel_game_by_agreement,
        *[machine.route_hand_to_group] * 3,
        *(partial(machine.abandon_lobby, is_deserted) for is_deserted in (False, True)),
        partial(machine.simulate_full_disk, 40),
        partial(machine.inject_random_errors, 0.3),
        *[partial(machine.send_random_input, 6, True), machine.gather_players] * 4,
        *[machine.delete_message, machine.toggle_private_chat] * 3,
        *[machine.clear_errors_and_check_screens, machine.repeat_request] * 3,
        *[machine.make_player_idle, machine.play_full_game] * 2,
    ]
    machine.bot.rng.shuffle(steps)
    for step in steps:
        step()


def test_running_all_rules_reaches_every_required_state():
    SimulationStateMachine.state_counts.clear()
    missing = REQUIRED_STATES
    # Any change to the bot shifts the RNG sequence, so try seeds until all states are reached.
    for seed in range(12):
        machine = SimulationStateMachine()
        try:
            machine.start_simulation(seed, rate_limits=seed % 2 == 0)
            machine.players.remaining_turns = 1000
            run_all_rules(machine)
        finally:
            machine.teardown()
        missing = REQUIRED_STATES - set(+SimulationStateMachine.state_counts)
        if seed and not missing:
            break
    assert not missing
