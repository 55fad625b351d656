"""Benchmark the web client under load and in a slow browser: `python -m benchmarks.page`.

The bot runs in a subprocess on SQLite. Every player is a guest whose WebSocket pings like the web
client's. Latency is measured from a tap until all four players have received the scene that shows
it.
"""

import argparse
import asyncio
import gc
import json
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import aiohttp

from benchmarks.load.process import BotProcess
from benchmarks.taps import TARGET_P95_SECONDS, Measurements, compute_p95, format_ms
from tests.support.browser import CHROMIUM_PATH, BrowserDriver, open_browser
from tests.support.process_harness import find_free_port
from tests.support.telegram.server import open_telegram

TABLE_COUNTS = (100, 250, 500, 750, 1000, 1250)  # Four players each, up to the guest limit.
SPEED_FACTORS = (1.5, 2, 3)  # Applied at the largest table count, if it meets the target.
TARGET_TABLE_COUNT = 500
PING_FRAME = '{"type":"ping","visible":true}'
MOVE_SECONDS, PING_SECONDS = 5.0, 2.5
LONG_FRAME_SECONDS = 0.05  # The browser's long-animation-frame threshold.
ANIMATION_MS = 240
_RECORD_FRAMES_SCRIPT = """() => {
  const [long, flights] = (window.noted = [[], []]);
  new PerformanceObserver((all) => {
    long.push(...all.getEntries().map((frame) => [frame.startTime, frame.duration]));
  }).observe({type: "long-animation-frame"});
  // An animation starts one frame after a card's style attribute changes.
  new MutationObserver(() => requestAnimationFrame(() => flights.push(performance.now())))
    .observe(document.getElementById("cards"), {subtree: true, attributeFilter: ["style"]});
}"""


class SimulatedPlayer:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse, table: SimulatedTable) -> None:
        self.socket, self.table, self.scene = socket, table, {}
        self._replies: asyncio.Queue[dict] = asyncio.Queue()

    async def receive_frames(self) -> None:
        async for message in self.socket:
            if (frame := json.loads(message.data))["type"] == "reply":
                self._replies.put_nowait(frame)
            elif frame["type"] == "scene":
                self.scene = frame
                self.table.scene_changed.set()
                if frame.get("game", {}).get("seats", [{}])[0].get("moving"):
                    await self.socket.send_str(PING_FRAME)

    async def send_pings(self) -> None:
        await self.socket.send_str(PING_FRAME)
        await asyncio.sleep(random.uniform(0, PING_SECONDS))
        while True:
            await self.socket.send_str(PING_FRAME)
            await asyncio.sleep(PING_SECONDS)

    async def send_callback(self, token: str) -> None:
        await self.socket.send_json({"type": "tap", "token": token})
        reply = await self._replies.get()
        assert not reply.get("refusal"), reply

    async def press_button(self, token_fragment: str) -> None:
        def find_tokens() -> list[str]:
            rows = self.scene.get("screen", {}).get("rows", ())
            return [
                button["token"]
                for row in rows
                for button in row
                if token_fragment in button["token"]
            ]

        await self.table.wait_until(find_tokens)
        await self.send_callback(find_tokens()[0])


class SimulatedTable:
    def __init__(self, table_index: int) -> None:
        self.players: list[SimulatedPlayer] = []
        self.scene_changed, self._rng = asyncio.Event(), random.Random(table_index)
        self._ip_address = f"10.{table_index // 256}.{table_index % 256}.1"

    async def wait_until(self, condition: Callable[[], object]) -> None:
        async with asyncio.timeout(120):
            while not condition():
                self.scene_changed.clear()
                await self.scene_changed.wait()

    async def connect_and_deal(
        self, session: aiohttp.ClientSession, url: str, start_task: Callable
    ) -> None:
        headers, invite_code = {"Origin": url, "X-Forwarded-For": self._ip_address}, ""
        for _ in range(4):
            player = SimulatedPlayer(
                await session.ws_connect(f"{url}/socket", headers=headers), self
            )
            await player.socket.send_json({"type": "hello", "join": invite_code})
            self.players.append(player)
            start_task(player.receive_frames())
            start_task(player.send_pings())
            await player.press_button("|join|" if invite_code else "|play||durak")
            invite_code = player.scene["invitation"].partition("#join=")[2]
        for token_fragment in ("page=rules", "forced=0", "turn=120", "turn=300", "|deal|"):
            await self.players[0].press_button(token_fragment)
        await self.wait_until(lambda: all("game" in player.scene for player in self.players))

    async def play_for(self, seconds: float, move_interval: float, latencies: list[float]) -> None:
        deadline, next_move_at = (
            time.monotonic() + seconds,
            time.monotonic() + self._rng.uniform(0, move_interval),
        )
        while next_move_at < deadline:
            await asyncio.sleep(next_move_at - time.monotonic())
            next_move_at += move_interval * self._rng.uniform(0.5, 1.5)
            if "screen" in self.players[0].scene:
                await self.players[0].press_button("|rematch|")
            else:
                await self._play_move(latencies)

    async def _play_move(self, latencies: list[float]) -> None:
        mover = next((player for player in self.players if player.scene["game"]["offers"]), None)
        if mover:
            game, started_at = mover.scene["game"], time.monotonic()
            await mover.send_callback(self._rng.choice(game["offers"])["token"])
            await self.wait_until(
                lambda: all(p.scene["game"]["step"] > game["step"] for p in self.players)
            )
            latencies.append(time.monotonic() - started_at)


async def measure_under_load(
    process: BotProcess, url: str, table_counts: tuple[int, ...], seconds: float
) -> Measurements:
    measurements, tables, tasks = [], [], []
    loads = [(table_count, 1) for table_count in table_counts]
    loads += [
        (TABLE_COUNTS[-1], speed_factor)
        for speed_factor in SPEED_FACTORS
        if TABLE_COUNTS[-1] in table_counts
    ]
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        for table_count, speed_factor in loads:
            while len(tables) < table_count:
                tables += (batch := [SimulatedTable(len(tables) + offset) for offset in range(25)])
                start_task = lambda coroutine: tasks.append(asyncio.create_task(coroutine))  # noqa: E731
                await asyncio.gather(
                    *(table.connect_and_deal(session, url, start_task) for table in batch)
                )
            latencies: list[float] = []
            gc.collect()
            gc.freeze()  # Exclude the load generator's GC pauses.
            initial_cpu_seconds, started_at = process.cpu_seconds, time.monotonic()
            move_interval = MOVE_SECONDS / speed_factor
            await asyncio.gather(
                *(table.play_for(seconds, move_interval, latencies) for table in tables)
            )
            cpu_utilization = (process.cpu_seconds - initial_cpu_seconds) / (
                time.monotonic() - started_at
            )
            measurement = (
                f"p95 {format_ms(compute_p95(latencies))} at {len(latencies) / seconds:.0f} moves/s"
            )
            measurement += (
                f"; {cpu_utilization:.0%} of a core, {process.resident_kib / 1024:.0f} MiB"
            )
            measurements.append(
                (
                    f"Tap to all four pages, {table_count} tables, {move_interval:.1f} s a move",
                    measurement,
                )
            )
            if compute_p95(latencies) > TARGET_P95_SECONDS and table_count >= TARGET_TABLE_COUNT:
                break
        for task in tasks:
            task.cancel()
    return measurements


async def measure_in_browser(url: str, move_count: int = 20) -> Measurements:
    async with open_browser() as browser:
        driver = await BrowserDriver.open(browser, url, calm=False)
        await driver.click_button("Play the computer")
        await driver.wait_until(lambda: driver.game)
        file_bytes = await driver.page.evaluate(
            "performance.getEntries().reduce((sum, each) => sum + (each.transferSize ?? 0), 0)"
        )
        frame_bytes = sum(len(json.dumps(frame)) for frame in driver.frames)
        await driver.page.wait_for_timeout(2000)
        cdp_session = await driver.page.context.new_cdp_session(driver.page)
        await cdp_session.send("Emulation.setCPUThrottlingRate", {"rate": 4})
        await driver.page.evaluate(_RECORD_FRAMES_SCRIPT)
        first_step = driver.game["step"]
        for _ in range(move_count):
            await driver.wait_until(lambda: driver.game["offers"] or "screen" in driver.scene)
            await asyncio.sleep(1.2)
            if (offers := driver.game["offers"]) and offers[0][
                "cards"
            ]:  # Otherwise the move is forced.
                card = offers[0]["cards"][0]
                await driver.tap_card(f'[data-card="{card}"]')
                await asyncio.sleep(0.3)
        (long_frames, animation_starts), step_count = (
            await driver.page.evaluate("noted"),
            driver.game["step"] - first_step,
        )
    animated_count = sum(
        any(0 < started_at - animation_start < ANIMATION_MS for animation_start in animation_starts)
        for started_at, _ in long_frames
    )
    slowest_text = (
        f", the longest {max(duration for _, duration in long_frames):.0f} ms"
        if long_frames
        else ""
    )
    return [
        ("Downloaded for a playable table", f"{(file_bytes + frame_bytes) / 1024:.0f} KiB"),
        (
            f"Frames over {format_ms(LONG_FRAME_SECONDS)}, CPU slowed 4 times",
            f"{animated_count} while cards flew; {len(long_frames)} in all of {step_count}"
            f" moves{slowest_text}",
        ),
    ]


async def measure_all(
    table_counts: tuple[int, ...], seconds: float, use_browser: bool
) -> Measurements:
    port = find_free_port()
    url = f"http://127.0.0.1:{port}"
    web_config = f"[web]\nport = {port}\nurl = 'https://cards.invalid'\nguests = 'anyone'\n"
    with tempfile.TemporaryDirectory() as directory:
        async with open_telegram(validate=False, keep_history=False) as telegram:
            process = BotProcess(telegram, Path(directory), web_config)
            try:
                await process.start("pauses")
                measurements = (
                    await measure_in_browser(url) if use_browser and CHROMIUM_PATH else []
                )
                measurements += await measure_under_load(process, url, table_counts, seconds)
            finally:
                await process.kill()
            process.assert_no_logged_errors()
    return measurements


def run() -> Measurements:
    return asyncio.run(measure_all(TABLE_COUNTS, 20, use_browser=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, nargs="*", default=TABLE_COUNTS)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--no-browser", action="store_true")
    options = parser.parse_args()
    table_counts = tuple(options.tables)
    for name, measurement in asyncio.run(
        measure_all(table_counts, options.seconds, not options.no_browser)
    ):
        print(f"{name}: {measurement}")


if __name__ == "__main__":
    main()
