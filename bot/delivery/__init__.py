"""Keeps each message updated to its newest screen, within each platform's rate limits."""

from bot.delivery.service import Delivery

__all__ = ["Delivery"]
