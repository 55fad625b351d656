"""Tests that run `durakdos play` as a subprocess."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE

import pytest
import typer
from typer.testing import CliRunner

from bot.cli.play import play

posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs signals and a pseudo-terminal"
)
# `python -m bot` with a fixed deal, because the output that the tests expect depends on the cards.
# It restores SIGINT, which a test run that is started as a background job inherits as ignored.
SEEDED_MAIN = """
import random, runpy, secrets, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = random.Random(1)
secrets.token_hex = lambda size: rng.randbytes(size).hex()
runpy.run_module("bot", run_name="__main__", alter_sys=True)
"""


@pytest.fixture
def start_process(tmp_path):
    @contextmanager
    def run_process(*arguments, stdin=PIPE, stdout=PIPE):
        """Run the command, then assert that it exits cleanly and creates no files."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("DURAKDOS_")}
        environment |= {
            "DURAKDOS_DATABASE": "real.db",
            "PYTHONIOENCODING": "ascii",
            "TERM": "xterm",
        }
        command = [sys.executable, "-c", SEEDED_MAIN, "play", *arguments]
        with subprocess.Popen(
            command, stdin=stdin, stdout=stdout, stderr=PIPE, cwd=tmp_path, env=environment
        ) as process:
            try:
                yield process
                assert (process.wait(60), process.stderr.read()) == (0, b"")
            finally:
                process.kill()
        assert not list(tmp_path.iterdir())

    return run_process


def read_until(descriptor, expected):
    output = b""
    while expected not in output:
        chunk = os.read(descriptor, 4096)
        assert chunk, output
        output += chunk
    return output.decode(errors="replace")


def test_computers_play_full_game_without_input(start_process):
    with start_process(stdin=DEVNULL) as process:
        output = process.stdout.read().decode()
        assert "attacks with" in output and "seed" in output and "♥" in output


def test_a_piped_script_is_played_to_the_end_of_input(start_process):
    with start_process("DOS", "--players", "3", "--level", "Easy") as process:
        process.stdin.write("\ufeffdraw\r\n".encode() + b"\xff\r\nrules " + b"x" * 100_000)
        process.stdin.close()
        output = process.stdout.read().decode()
        assert "> draw\n" in output and "You drew" in output and "Computer 2" in output
        assert output.count("\n> ") == 4 and "\x1b" not in output


def test_process_exits_cleanly_when_stdout_is_closed(start_process):
    with start_process() as process:
        read_until(process.stdout.fileno(), b"> ")
        process.stdout.close()
        process.stdin.write(b"help\n")
        process.stdin.flush()


@posix_only
def test_ctrl_c_at_prompt_exits_and_restores_terminal_attributes(start_process):
    import termios

    master_fd, slave_fd = os.openpty()
    original_attributes = termios.tcgetattr(master_fd)
    with start_process(stdin=slave_fd, stdout=slave_fd) as process:
        os.close(slave_fd)  # A crash then ends the read with EOF.
        assert "\x1b[" in read_until(master_fd, b"> ")
        process.send_signal(signal.SIGINT)
    assert termios.tcgetattr(master_fd) == original_attributes
    os.close(master_fd)


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [("poker", "durak and dos"), ("dos --players 5", "2 to 4"), ("--level x", "easy, normal")],
)
def test_invalid_argument_error_lists_valid_values(arguments, expected_text):
    app = typer.Typer()
    app.command()(play)
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 2 and expected_text in result.stderr
