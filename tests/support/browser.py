"""Drives the web client in a real Chromium on loopback, using touch input."""

import asyncio
import contextlib
import json
import math
import shutil
import time

from playwright.async_api import async_playwright

from tests.support.paths import ROOT

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
AXE_SCRIPT = ROOT / "node_modules" / "axe-core" / "axe.min.js"
PHONE_VIEWPORT, SMALL_VIEWPORT, LANDSCAPE_VIEWPORT, DESKTOP_VIEWPORT = (
    (390, 760),
    (320, 540),
    (667, 340),
    (1280, 800),
)
DOUBLE_TAP_SECONDS = 0.36
_LOOPBACK_ONLY_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]
# These flags disable GPU emulation and the internal pages that Chromium loads for each window.
LOW_RESOURCE_FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
]


@contextlib.asynccontextmanager
async def open_browser(*flags):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=CHROMIUM_PATH, args=[*_LOOPBACK_ONLY_FLAGS, *flags]
        )
        try:
            yield browser
        finally:
            await browser.close()


class BrowserDriver:
    """Drives one page, recording the WebSocket frames it receives and the errors it logs."""

    def __init__(self, page):
        self.page, self.frames, self.errors = page, [], []
        self._last_action_at = 0.0  # time of the last move without cards
        self._last_tap = 0.0, (0, 0)  # (time, point)
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._handle_console_message)
        page.on("websocket", lambda socket: socket.on("framereceived", self._handle_frame))

    @classmethod
    async def open(cls, browser, url, size=PHONE_VIEWPORT, calm=True, script="", **options):
        """Open `url` in a new browser context.

        `calm` requests reduced motion, so cards do not animate.
        """
        context = await browser.new_context(
            viewport={"width": size[0], "height": size[1]},
            has_touch=size != DESKTOP_VIEWPORT,
            is_mobile=size != DESKTOP_VIEWPORT,
            reduced_motion="reduce" if calm else "no-preference",
            **options,
        )
        await context.add_init_script(script)
        driver = cls(await context.new_page())
        await driver.page.goto(url)
        return driver

    def _handle_console_message(self, message):
        is_connection_error = (
            "ERR_CONNECTION_" in message.text or "WebSocket connection" in message.text
        )
        if message.type == "error" and not is_connection_error:
            self.errors.append(message.text)

    def _handle_frame(self, text):
        self.frames.append(json.loads(text))

    @property
    def scene(self):
        return next((frame for frame in reversed(self.frames) if frame["type"] == "scene"), {})

    @property
    def game(self):
        return self.scene.get("game", {})

    async def wait_until(self, condition):
        for _ in range(2000):
            if condition():
                return
            await asyncio.sleep(0.01)
        raise AssertionError(
            f"timed out waiting for the condition; last frames: {self.frames[-2:]}"
        )

    async def wait_for_value(self, get_value, expected):
        for _ in range(500):
            if (actual := await get_value()) == expected:
                return
            await self.page.wait_for_timeout(10)
        assert actual == expected, actual

    async def click_button(self, label):
        button = self.page.get_by_role("button", name=label).locator("visible=true").first
        await (
            button.click() if self.page.viewport_size["width"] > 1000 else self.tap_element(button)
        )

    async def tap_element(self, button):
        while not (box := await button.bounding_box()):  # a new scene replaced the element
            await button.wait_for()
        async with self._avoid_double_tap(
            box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        ):
            await button.tap()

    @contextlib.asynccontextmanager
    async def _avoid_double_tap(self, *point):
        """Delay a tap near the previous one, so that the two do not count as a double tap."""
        tapped_at, last_point = self._last_tap
        if math.dist(point, last_point) < 30:
            await asyncio.sleep(tapped_at + DOUBLE_TAP_SECONDS - time.monotonic())
        yield
        self._last_tap = time.monotonic(), point

    async def send_callback(self, token):
        """Send `token` over the page's socket and await the reply. This is faster than tapping."""
        initial_count = self.reply_count
        script = "token => import('./link.js').then(link => link.send({type: 'tap', token}))"
        await self.page.evaluate(script, token)
        await self.wait_until(lambda: self.reply_count > initial_count)

    async def send_matching_callbacks(self, *substrings):
        """For each of `substrings`, send the current screen's first token that contains it."""
        for substring in substrings:
            tokens = [button["token"] for row in self.scene["screen"]["rows"] for button in row]
            await self.send_callback(next(token for token in tokens if substring in token))

    async def read_hand(self):
        cards = self.page.locator("button[data-card]")
        return sorted(await cards.evaluate_all("all => all.map(card => card.dataset.card)"))

    async def locate_card_corner(self, selector):
        """Return the coordinates of a card's corner index, which no other card may cover."""
        return await self.page.locator(selector).first.evaluate(
            """card => {
              const turn = new DOMMatrix(getComputedStyle(card).transform);
              const at = turn.transformPoint({x: -29, y: -36});
              const layer = card.parentElement.getBoundingClientRect();
              return [layer.x + 50 + at.x, layer.y + 70 + at.y];
            }"""
        )

    async def tap_card(self, selector):
        async with self._avoid_double_tap(*(point := await self.locate_card_corner(selector))):
            await self.page.touchscreen.tap(*point)

    async def play_move(self, offer, check_reply=True):
        """Play `offer` by tapping its cards, then its target or button if the page requires one."""
        initial_count = self.reply_count
        button = self.page.locator("#actions button", has_text=offer["label"]).first
        for card in offer["cards"]:
            await self.tap_card(f'[data-card="{card}"]:not(.picked)')
        if not offer["cards"] or await self.page.locator(".picked").count():
            if offer["on"]:
                await self.tap_card(f'.target[data-face="{offer["on"]}"]')
            elif offer["cards"]:
                await self.tap_element(button)
            else:
                await asyncio.sleep(self._last_action_at + DOUBLE_TAP_SECONDS - time.monotonic())
                await self.tap_element(button)
                self._last_action_at = time.monotonic()
        if not check_reply:  # a forced move may have been played first
            return
        await self.wait_until(lambda: self.reply_count > initial_count)
        reply = next(frame for frame in reversed(self.frames) if frame["type"] == "reply")
        assert reply["token"] == offer["token"] and not reply.get("refusal"), (offer, reply)

    @property
    def reply_count(self):
        return sum(frame["type"] == "reply" for frame in self.frames)

    async def find_axe_violations(self):
        """Return axe's accessibility violations as (rule id, HTML snippets).

        axe is injected through the debugger, which the page's Content Security Policy does not
        block.
        """
        if not await self.page.evaluate("'axe' in window"):
            await self.page.evaluate(AXE_SCRIPT.read_text("utf-8") + ";0")
        script = "axe.run({resultTypes: ['violations']}).then(results => results.violations)"
        violations = await self.page.evaluate(script)
        return [
            (violation["id"], [node["html"][:120] for node in violation["nodes"]])
            for violation in violations
        ]
