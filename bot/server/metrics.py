"""The optional HTTP server: /health for a supervisor and /metrics for Prometheus."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder

from bot.app import App
from bot.config import MetricsConfig
from bot.core.network import serve_http
from bot.server.backup_schedule import BackupScheduler
from bot.server.database_monitor import DatabaseMonitor


@dataclass(eq=False)
class ProcessStatus:
    """The process's lifecycle state, and the sources of its health and metrics."""

    backups: BackupScheduler
    state: str = "starting"  # then standby, hosting, stopping
    app: App | None = None
    monitor: DatabaseMonitor | None = None

    async def check_health(self) -> tuple[bool, str]:
        """Return whether the process is healthy, and its state or error message.

        A platform outage counts as healthy, because a restart would not fix it.
        """
        if (
            self.monitor
            and self.state == "hosting"
            and (error := await self.monitor.check_health())
        ):
            return False, error
        return self.state in ("hosting", "standby"), self.state

    def collect(self) -> Iterator[Metric]:
        values = self.app.get_metrics() | self.backups.get_metrics() if self.app else {}
        values |= self.monitor.get_metrics() if self.monitor else {}
        for name, value in {"hosting": float(self.state == "hosting"), **values}.items():
            family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            yield family(f"durakdos_{name}", name.replace("_", " "), value=value)


@asynccontextmanager
async def serve_metrics(config: MetricsConfig, status: ProcessStatus) -> AsyncIterator[None]:
    if not config.port:
        yield
        return
    registry = CollectorRegistry()
    registry.register(status)
    ProcessCollector(registry=registry)

    async def handle_health(_: web.Request) -> web.Response:
        is_healthy, message = await status.check_health()
        return web.Response(text=f"{message}\n", status=200 if is_healthy else 503)

    async def handle_metrics(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": content_type})

    web_app = web.Application()
    web_app.add_routes([web.get("/health", handle_health), web.get("/metrics", handle_metrics)])
    runner = web.AppRunner(web_app, access_log=None, shutdown_timeout=1)
    advice = "Change host or port in [metrics]."
    async with serve_http(runner, config.host, config.port, service_name="metrics", hint=advice):
        yield
