"""A minimal Discord REST API and gateway on loopback, for behaviour that simcord omits."""

import contextlib
import itertools
import json

from aiohttp import web

TOKEN = "MTIzNDU2Nzg5MDEy.GaBcDe.a-token-for-the-tests-alone"
BOT_USER = {"id": "42", "username": "durakdos", "discriminator": "0", "avatar": None, "bot": True}
ANN_USER = {"id": "7", "username": "ann", "discriminator": "0", "avatar": None}
DM_CHANNEL = {"id": "70", "type": 1, "recipients": [ANN_USER]}


class FakeDiscordServer:
    def __init__(self):
        self.port = 0
        self.token = TOKEN
        self.shard_count = 1
        self.remaining_logins = 1000
        self.application = {}
        self.calls = []  # (method, path, JSON body)
        self.queued_handlers = {}  # by "METHOD /path": one-shot request handlers
        self.identified_shards = []  # [shard id, shard count]
        self.sockets = []
        self.messages = {}  # by id: the messages that Ann sees in her DM
        self._original_message_ids = {}  # by interaction token
        self._ids = itertools.count(1000)

    def list_request_bodies(self, method, path_suffix):
        return [body for m, path, body in self.calls if m == method and path.endswith(path_suffix)]

    async def send_slash_command(self, name):
        """Send the slash command `name` from Ann's DM channel."""
        await self._send_interaction(2, {"id": "1", "name": name, "type": 1})

    async def click_button(self, message, custom_id):
        """Click a button of `message`, one of `self.messages`, as Ann."""
        data = {"custom_id": custom_id, "component_type": 2}
        await self._send_interaction(3, data, message)

    async def _send_interaction(self, interaction_type, data, message=None):
        interaction_id = next(self._ids)
        token = f"interaction-secret-{interaction_id}"
        self._original_message_ids[token] = message["id"] if message else str(next(self._ids))
        await self.dispatch_event(
            self.sockets[-1],
            "INTERACTION_CREATE",
            {
                "id": str(interaction_id),
                "application_id": BOT_USER["id"],
                "type": interaction_type,
                "token": token,
                "version": 1,
                "attachment_size_limit": 10**7,
                "channel": DM_CHANNEL,
                "user": ANN_USER,
                "data": data,
            }
            | ({"message": message} if message else {}),
        )

    async def dispatch_event(self, socket, event, data):
        await socket.send_json({"op": 0, "t": event, "s": next(self._ids), "d": data})

    async def _handle_gateway(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 45_000}})
        async for frame in socket:
            message = frame.json()
            if message["op"] == 1:
                await socket.send_json({"op": 11})
            elif message["d"]["token"] != self.token:
                await socket.close(code=4004)
            elif message["op"] == 6:
                self.sockets.append(socket)
                await self.dispatch_event(socket, "RESUMED", {})
            else:
                self.sockets.append(socket)
                self.identified_shards.append(message["d"]["shard"])
                ready = {
                    "user": BOT_USER,
                    "guilds": [],
                    "session_id": "s",
                    "shard": self.identified_shards[-1],
                }
                await self.dispatch_event(
                    socket, "READY", ready | {"resume_gateway_url": self._gateway_url}
                )
        return socket

    @property
    def _gateway_url(self):
        return f"ws://127.0.0.1:{self.port}/"

    async def _handle_rest_request(self, request):
        path = "/" + request.match_info["path"]
        if request.content_type == "multipart/form-data":
            body = json.loads((await request.post())["payload_json"])
        else:
            body = await request.json() if request.can_read_body else None
        self.calls.append((request.method, path, body))
        if handlers := self.queued_handlers.get(f"{request.method} {path}"):
            return await handlers.pop(0)()
        is_interaction = path.startswith(("/webhooks", "/interactions"))
        if not is_interaction and request.headers.get("Authorization") != f"Bot {self.token}":
            return build_json_response({"message": "401: Unauthorized", "code": 0}, 401)
        return build_json_response(self._build_response_body(request.method, path, body))

    def _build_response_body(self, method, path, body):
        if path == "/users/@me":
            return BOT_USER
        if path == "/users/@me/channels":
            return DM_CHANNEL
        if path == "/oauth2/applications/@me":
            empty_fields = dict.fromkeys(
                ("description", "icon", "verify_key", "bot_require_code_grant")
            )
            fields = {
                "id": BOT_USER["id"],
                "name": "durakdos",
                "owner": ANN_USER,
                "bot_public": True,
            }
            return empty_fields | fields | self.application
        if path == "/gateway/bot":
            logins = {"total": 1000, "remaining": self.remaining_logins, "reset_after": 3_600_000}
            limit = logins | {"max_concurrency": 1}
            return {
                "url": self._gateway_url,
                "shards": self.shard_count,
                "session_start_limit": limit,
            }
        if path.endswith("/commands"):
            return []
        if path.endswith("/callback"):
            return {"interaction": {"id": path.split("/")[2], "type": 2}}
        return self._apply_message_request(method, path, body or {})

    def _apply_message_request(self, method, path, body):
        segments = path.split("/")
        if method == "POST":
            message_id = str(next(self._ids))
        elif segments[-1] == "@original":
            message_id = self._original_message_ids[segments[-3]]
        else:
            message_id = segments[-1]
        self.messages[message_id] = message = {
            "id": message_id,
            "channel_id": DM_CHANNEL["id"],
            "author": BOT_USER,
            "type": 0,
            "content": body.get("content", ""),
            "components": body.get("components", []),
        }
        if method == "DELETE":
            del self.messages[message_id]
        return message


def build_json_response(data, status=200, **headers):
    # discord.py parses JSON only for this exact content type, without a charset.
    headers |= {"Content-Type": "application/json", "Via": "1.1 google"}
    return web.Response(body=json.dumps(data), status=status, headers=headers)


@contextlib.asynccontextmanager
async def open_discord():
    discord = FakeDiscordServer()
    app = web.Application()
    app.router.add_route("*", "/api/v10/{path:.*}", discord._handle_rest_request)
    app.router.add_get("/", discord._handle_gateway)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    discord.port = runner.addresses[0][1]
    try:
        yield discord
    finally:
        await runner.cleanup()
