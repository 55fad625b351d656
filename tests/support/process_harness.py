"""Runs real `durakdos` processes in an empty directory, against fake platforms on loopback."""

import asyncio
import contextlib
import os
import socket
import sys
from pathlib import Path

import aiohttp
import pytest

from tests.support.polling import wait_until
from tests.support.telegram.server import open_telegram

# CI sets INSTALLED_PYTHON to test an installation outside the checkout.
PYTHON = os.environ.get("INSTALLED_PYTHON", sys.executable)
TIMEOUT_SECONDS = 90

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or modes")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


async def fetch_http(port, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
        return response.status, await response.text()


class CliProcess:
    def __init__(self, process, stdout_file, stderr_file):
        self._process, self._stdout_file, self._stderr_file = process, stdout_file, stderr_file
        self.send_signal = process.send_signal
        self.pid = process.pid

    @property
    def stdout(self):
        return self._stdout_file.read_text(encoding="utf-8")

    @property
    def stderr(self):
        return self._stderr_file.read_text(encoding="utf-8")

    @property
    def exit_code(self):
        return self._process.returncode

    async def wait_for_output(self, expected_text):
        await wait_until(lambda: expected_text in self.stdout or self.exit_code is not None)
        assert expected_text in self.stdout, self.stdout + self.stderr

    async def wait_for_exit(self):
        return await asyncio.wait_for(self._process.wait(), TIMEOUT_SECONDS)

    async def kill(self):
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        await self.wait_for_exit()

    def get_error_line(self):
        """Assert that the command failed with exactly one line on stderr, and return that line."""
        assert self.exit_code, self.stdout
        assert len(self.stderr.splitlines()) == 1, self.stderr
        return self.stderr


class ProcessHarness:
    def __init__(self, directory, telegram, closed_address):
        self.directory = directory
        self.telegram = telegram
        self.closed_address = closed_address
        self.processes = []

    async def start_command(
        self, *arguments, typed="", quick=False, discord=None, env=None, **settings
    ):
        """Start `durakdos` with `arguments`, writing `typed` to its stdin.

        `settings` such as `log_level="debug"` or `telegram__token=...` become environment
        variables.
        """
        environment = {k: v for k, v in os.environ.items() if not k.startswith("DURAKDOS_")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # avoids recompiling in each process
        settings.setdefault("telegram__api_url", self.telegram.url)
        if discord:
            environment["LOOPBACK_DISCORD"] = f"127.0.0.1:{discord.port}"
        else:
            settings["discord__proxy"] = f"http://{self.closed_address}"
        environment |= {f"DURAKDOS_{key.upper()}": str(value) for key, value in settings.items()}
        program = [Path(__file__).with_name("launch.py")] if quick or discord else ["-m", "bot"]
        stdout_file, stderr_file = (
            self.directory.parent / f"{len(self.processes)}.{suffix}" for suffix in ("out", "err")
        )
        with stdout_file.open("wb") as stdout, stderr_file.open("wb") as stderr:
            process = await asyncio.create_subprocess_exec(
                *(PYTHON, "-P", *program, *arguments),
                cwd=self.directory,
                env=environment | (env or {}),
                stdin=asyncio.subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
            )
        process.stdin.write(typed.encode())
        process.stdin.close()
        self.processes.append(CliProcess(process, stdout_file, stderr_file))
        return self.processes[-1]

    async def run_command(self, *arguments, **options):
        process = await self.start_command(*arguments, **options)
        await process.wait_for_exit()
        return process

    async def start_bot(self, **options):
        options = {
            "quick": True,
            "turn_seconds": 0,
            "telegram__token": self.telegram.token,
        } | options
        return await self.start_command("run", **options)

    async def start_polling_bot(self, **options):
        """Start the bot and wait until it polls Telegram for updates."""
        await wait_until(lambda: not self.telegram.is_polled)
        process = await self.start_bot(**options)
        await wait_until(lambda: self.telegram.is_polled or process.exit_code is not None)
        assert process.exit_code is None, process.stdout + process.stderr
        return process


@pytest.fixture
async def process_harness(tmp_path):
    directory = tmp_path / "home"
    directory.mkdir()
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        async with open_telegram(rate_limited=False, validate=False) as telegram:
            harness = ProcessHarness(
                directory, telegram, f"127.0.0.1:{closed_socket.getsockname()[1]}"
            )
            try:
                yield harness
            finally:
                for process in harness.processes:
                    await process.kill()
