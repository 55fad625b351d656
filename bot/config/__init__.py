"""The operator's settings: `config.toml`, overridden by `DURAKDOS_*` variables."""

from bot.config.loader import DEFAULT_FILE, load
from bot.config.schema import Config, DiscordConfig, MetricsConfig, TelegramConfig, WebConfig

__all__ = [
    "DEFAULT_FILE",
    "Config",
    "DiscordConfig",
    "MetricsConfig",
    "TelegramConfig",
    "WebConfig",
    "load",
]
