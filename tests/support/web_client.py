"""A WebSocket client for the web protocol, connected to an in-process server."""

import asyncio
import contextlib
import hmac
import json
from urllib.parse import urlencode

import aiohttp

import engine
from bot.commands.callback_data import CallbackData, parse_moves

SITE_URL = "https://cards.invalid"


def build_init_data(token, account_id, date, **extra_fields):
    """Return Mini App init data, signed with the bot's `token` as Telegram signs it."""
    fields = {
        "user": json.dumps({"id": account_id, "first_name": "A"}),
        "auth_date": int(date),
        **extra_fields,
    }
    check_string = "\n".join(f"{key}={fields[key]}" for key in sorted(fields))
    secret = hmac.new(b"WebAppData", token.encode(), "sha256").digest()
    return urlencode(
        fields | {"hash": hmac.new(secret, check_string.encode(), "sha256").hexdigest()}
    )


class WebTestClient:
    def __init__(self, factory, socket):
        self.factory, self.socket, self.frames = factory, socket, []

    def get_last_frame(self, frame_type):
        return next((frame for frame in reversed(self.frames) if frame["type"] == frame_type), {})

    @property
    def scene(self):
        menu = next((frame["menu"] for frame in reversed(self.frames) if "menu" in frame), [])
        return self.get_last_frame("scene") | {"menu": menu}

    @property
    def game(self):
        return self.scene["game"]

    @property
    def session_token(self):
        return self.get_last_frame("welcome")["key"]

    @property
    def denial_code(self):
        return self.get_last_frame("denied").get("code")

    @property
    def hand(self):
        return tuple(card["card"] for card in self.game["cards"] if card["zone"] == "hand")

    @property
    def text(self):
        return "\n".join(line["text"] for line in self.scene["screen"]["lines"])

    async def read_until(self, *frame_types):
        """Read until a frame has one of `frame_types` and return it, or None on close."""
        while (message := await self.socket.receive(20)).type is aiohttp.WSMsgType.TEXT:
            self.frames.append(frame := json.loads(message.data))
            if frame["type"] in frame_types:
                return frame
        return None

    async def send_callback(self, token, **extra_fields):
        await self.socket.send_json({"type": "tap", "token": token, **extra_fields})
        return await self.read_until("reply")

    async def sync_frames(self):
        """Read all pending frames, by sending empty callbacks, which the server always answers."""
        for _ in range(2):
            await self.send_callback("")
            await self.factory.app.wait_until_idle()
        return self

    def find_token(self, substring):
        rows = [*self.scene.get("screen", {}).get("rows", ()), *self.scene["menu"]]
        rows.append(self.scene.get("game", {}).get("buttons", ()))
        matches = [
            button["token"] for row in rows for button in row if substring in button["token"]
        ]
        return min(matches, key=lambda token: not token.endswith(substring))

    async def click_button(self, substring, **extra_fields):
        reply = await self.send_callback(self.find_token(substring), **extra_fields)
        await self.factory.app.wait_until_idle()
        return reply

    async def set_visibility(self, visible=True):
        await self.socket.send_json({"type": "ping", "visible": visible})
        return await self.sync_frames()

    async def close(self):
        client_count = len(self.factory.site.subscriptions)
        await self.socket.close()
        async with asyncio.timeout(20):
            while len(self.factory.site.subscriptions) >= client_count:  # noqa: ASYNC110
                await asyncio.sleep(0.001)
        await self.factory.app.wait_until_idle()

    def suggest_offer(self):
        """Return the offered move that the computer player would choose."""
        offers = {
            parse_moves(CallbackData.parse(o["token"]).text)[1][0]: o for o in self.game["offers"]
        }
        view = self.factory.app.tables.by_id[self.game["id"]].get_view(self.game["you"])
        return offers.get(engine.suggest(view)) or self.game["offers"][0]

    async def play_move(self):
        assert not (await self.send_callback(self.suggest_offer()["token"])).get("refusal")


class WebClientFactory:
    def __init__(self, app, site, session):
        self.app, self.site, self.session, self.url = app, site, session, site.local_url

    async def connect(self, address="", **headers):
        headers = {"Origin": self.url, "X-Forwarded-For": address} | headers
        return WebTestClient(
            self, await self.session.ws_connect(f"{self.url}/socket", headers=headers)
        )

    async def open_client(self, address="", **hello):
        client = await self.connect(address)
        await client.socket.send_json({"type": "hello", **hello})
        first_frame = await client.read_until("scene", "denied")
        return await client.set_visibility() if first_frame["type"] == "scene" else client

    async def create_table(self, *names, game="durak", choose=(), deal=True, locale="en"):
        """Seat guests at a new private table with forced moves off, and return their clients."""
        host = await self.open_client(locale=locale)
        await host.click_button(f"play||{game}", name=names[0])
        clients = [host]
        for name in names[1:]:
            clients.append(
                await self.open_client(join=host.scene["invitation"][-6:], locale=locale)
            )
            await clients[-1].click_button("|join|", name=name)
        for substring in (*choose, "page=rules", "forced=0", *["|deal|"] * deal):
            assert not (await host.click_button(substring)).get("refusal")
        return [await client.set_visibility() for client in clients]


@contextlib.asynccontextmanager
async def open_client_factory(app):
    connector = aiohttp.TCPConnector(limit=0)
    async with app.serve_web() as site, aiohttp.ClientSession(connector=connector) as session:
        yield WebClientFactory(app, site, session)


async def play_to_end(*clients, until=lambda: False):
    while not ("screen" in clients[0].scene or until()):
        current_client = next(
            (t for t in clients if t.game["offers"] and t.game["seats"][0]["moving"]), None
        )
        if current_client:
            await current_client.play_move()
        for client in clients:
            await client.sync_frames()
