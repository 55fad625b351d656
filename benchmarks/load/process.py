"""Runs the bot as a subprocess, and reads its memory and CPU time from Linux's /proc."""

import asyncio
import os
import sys
from pathlib import Path

from tests.support.telegram.server import FakeTelegramServer

ROOT = Path(__file__).parents[2]


class BotProcess:
    def __init__(
        self, telegram: FakeTelegramServer, directory: Path, extra_config: str = ""
    ) -> None:
        self.database_path, self._log_path = directory / "durakdos.db", directory / "log"
        self._telegram, self._config_path = telegram, directory / "config.toml"
        self._config_path.write_text(
            f"database = '{self.database_path}'\n"
            f"[telegram]\ntoken = '{telegram.token}'\napi_url = '{telegram.url}'\n{extra_config}"
        )
        self._child: asyncio.subprocess.Process | None = None

    async def spawn(self, *enabled_features: str) -> None:
        """Spawn the bot with `enabled_features`: any of "budgets", "pictures" and "pauses"."""
        self._telegram.rate_limited = "budgets" in enabled_features
        # Inherited DURAKDOS_ variables would override the config file and could point the bot at
        # real services.
        environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("DURAKDOS_")}
        command = (
            sys.executable,
            "-m",
            "benchmarks.load.launch",
            str(self._config_path),
            *enabled_features,
        )
        with self._log_path.open("ab") as log:
            self._child = await asyncio.create_subprocess_exec(
                *command, cwd=ROOT, env=environment, stdout=log, stderr=log
            )

    async def start(self, *enabled_features: str) -> None:
        poll_count = self._telegram.call_counts["getUpdates"]
        await self.spawn(*enabled_features)
        try:
            await self._telegram.wait_until(
                lambda: self._telegram.call_counts["getUpdates"] > poll_count, 120
            )
        except TimeoutError:
            raise AssertionError(f"the bot did not start:\n{self._read_log_tail()}") from None

    async def kill(self) -> None:
        if child := self._child:
            self._child = None
            assert child.returncode is None, (
                f"the bot exited unexpectedly:\n{self._read_log_tail()}"
            )
            child.kill()
            await child.wait()

    async def stop(self) -> None:
        assert self._child
        self._child.terminate()
        exit_code, self._child = await self._child.wait(), None
        assert exit_code == 0, f"the bot stopped with status {exit_code}:\n{self._read_log_tail()}"

    def assert_no_logged_errors(self) -> None:
        lines = self._log_path.read_text().splitlines()
        errors = [line for line in lines if "level=error" in line or "Traceback" in line]
        assert not errors, "the bot logged errors:\n" + "\n".join(errors[:10])

    @property
    def resident_kib(self) -> float:
        """The resident set size in KiB."""
        return int(self._read_proc_file("statm").split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1024

    @property
    def cpu_seconds(self) -> float:
        user, system = self._read_proc_file("stat").rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def _read_proc_file(self, name: str) -> str:
        assert self._child
        return Path(f"/proc/{self._child.pid}/{name}").read_text()

    def _read_log_tail(self) -> str:
        return self._log_path.read_text()[-2000:]
