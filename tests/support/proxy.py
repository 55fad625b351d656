"""A loopback proxy for HTTP (plain and CONNECT) and SOCKS5 that records its connections.

Enter `open_proxy()`, give `proxy.get_url("http")` or `proxy.get_url("socks5")` to a client, then
inspect `proxy.connections`.
"""

import asyncio
import base64
import contextlib
import ipaddress
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit


@dataclass
class ProxyConnection:
    """One relayed connection."""

    protocol: str  # "http", "connect" or "socks5"
    host: str
    port: int
    sent_bytes: bytearray = field(default_factory=bytearray)  # from the client to the server


class LoopbackProxy:
    def __init__(self, credentials=None):
        self.credentials = credentials  # (user, password), or None for no authentication
        self.port = 0
        self.connections = []
        self.rejected_hosts = []  # non-loopback hosts, which are never contacted
        self._client_tasks = set()

    def get_url(self, scheme):
        userinfo = (
            ":".join(quote(part, safe="") for part in self.credentials) + "@"
            if self.credentials
            else ""
        )
        return f"{scheme}://{userinfo}127.0.0.1:{self.port}"

    def has_relayed(self, text):
        """Return whether any client sent `text` through the proxy."""
        return any(text.encode() in connection.sent_bytes for connection in self.connections)

    def _accept_client(self, reader, writer):
        client = asyncio.create_task(self._serve_client(reader, writer))
        self._client_tasks.add(client)
        client.add_done_callback(self._client_tasks.discard)

    async def _serve_client(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            first_byte = await reader.readexactly(1)
            if first_byte == b"\x05":
                await self._handle_socks(reader, writer)
            else:
                await self._handle_http(
                    first_byte + await reader.readuntil(b"\r\n\r\n"), reader, writer
                )

    async def _handle_http(self, head, reader, writer):
        method, target, _ = head.decode("latin-1").split(" ", 2)
        if self.credentials and base64.b64encode(":".join(self.credentials).encode()) not in head:
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return
        is_tunnel = method == "CONNECT"
        address = urlsplit(f"//{target}" if is_tunnel else target)
        connection = ProxyConnection(
            "connect" if is_tunnel else "http", address.hostname, address.port or 80
        )
        server = await self._connect_upstream(connection)
        if server is None:
            writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
            return
        if is_tunnel:
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            # A server must accept an absolute URL in the request line, so it is forwarded
            # unchanged.
            connection.sent_bytes += head
            server[1].write(head)
        await self._relay_streams(connection, (reader, writer), server)

    async def _handle_socks(self, reader, writer):
        methods = await _read_length_prefixed(reader)
        method = 2 if self.credentials else 0
        if method not in methods:
            writer.write(b"\x05\xff")
            return
        writer.write(bytes([5, method]))
        if self.credentials:
            await reader.readexactly(1)
            received = (
                (await _read_length_prefixed(reader)).decode(),
                (await _read_length_prefixed(reader)).decode(),
            )
            writer.write(bytes([1, received != self.credentials]))
            if received != self.credentials:
                return
        address_type = (await reader.readexactly(4))[3]
        if address_type == 3:
            host = (await _read_length_prefixed(reader)).decode()
        else:
            host = str(
                ipaddress.ip_address(await reader.readexactly(4 if address_type == 1 else 16))
            )
        connection = ProxyConnection("socks5", host, int.from_bytes(await reader.readexactly(2)))
        server = await self._connect_upstream(connection)
        writer.write(bytes([5, 0 if server else 5, 0, 1, 0, 0, 0, 0, 0, 0]))
        if server:
            await self._relay_streams(connection, (reader, writer), server)

    async def _connect_upstream(self, connection):
        if connection.host not in ("127.0.0.1", "localhost"):
            self.rejected_hosts.append(connection.host)
            return None
        try:
            server = await asyncio.open_connection("127.0.0.1", connection.port)
        except OSError:
            return None
        self.connections.append(connection)
        return server

    async def _relay_streams(self, connection, client, server):
        async def copy_stream(reader, writer, capture_buffer=None):
            with contextlib.closing(writer), contextlib.suppress(OSError):
                while data := await reader.read(65536):
                    if capture_buffer is not None:
                        capture_buffer += data
                    writer.write(data)
                    await writer.drain()

        await asyncio.gather(
            copy_stream(client[0], server[1], connection.sent_bytes),
            copy_stream(server[0], client[1]),
        )


async def _read_length_prefixed(reader):
    """Read a SOCKS field: one length byte followed by that many bytes."""
    return await reader.readexactly((await reader.readexactly(1))[0])


@contextlib.asynccontextmanager
async def open_proxy(credentials=None):
    proxy = LoopbackProxy(credentials)
    server = await asyncio.start_server(proxy._accept_client, "127.0.0.1", 0)
    proxy.port = server.sockets[0].getsockname()[1]
    try:
        yield proxy
    finally:
        server.close()
        for client in proxy._client_tasks:
            client.cancel()
        await asyncio.gather(*proxy._client_tasks, return_exceptions=True)
