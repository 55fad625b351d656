"""The immutable value types that every layer shares."""

from bot.core.clock import Clock, SystemClock, Timer
from bot.core.models import (
    NULL_USER,
    WEB_PLATFORM,
    Address,
    Channel,
    Chat,
    Person,
    Rules,
    TurnSettings,
    User,
)
from bot.core.screen import (
    BoldLine,
    Button,
    ButtonRows,
    ButtonStyle,
    File,
    Picture,
    PrivateScreen,
    PublicScreen,
    Screen,
    Span,
)

__all__ = [
    "NULL_USER",
    "WEB_PLATFORM",
    "Address",
    "BoldLine",
    "Button",
    "ButtonRows",
    "ButtonStyle",
    "Channel",
    "Chat",
    "Clock",
    "File",
    "Person",
    "Picture",
    "PrivateScreen",
    "PublicScreen",
    "Rules",
    "Screen",
    "Span",
    "SystemClock",
    "Timer",
    "TurnSettings",
    "User",
]
