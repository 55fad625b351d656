"""The Telegram adapter, which receives updates and sends screens."""

from bot.adapters.telegram.runner import check_token, run_adapter

__all__ = ["check_token", "run_adapter"]
