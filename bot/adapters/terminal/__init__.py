"""The terminal adapter, which uses the same commands, tables and delivery as the chats."""

from bot.adapters.terminal.clock import ManualClock
from bot.adapters.terminal.demo import play_demo_game
from bot.adapters.terminal.display import Display
from bot.adapters.terminal.keyboard import InputReader
from bot.adapters.terminal.prompt import Prompt
from bot.adapters.terminal.session import TerminalSession

__all__ = ["Display", "InputReader", "ManualClock", "Prompt", "TerminalSession", "play_demo_game"]
