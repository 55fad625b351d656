"""The web adapter: the browser client renders scenes and sends back their action tokens."""

from bot.adapters.web.server import WebServer, format_local_url, run_web_server

__all__ = ["WebServer", "format_local_url", "run_web_server"]
