"""Durak, for two to six players."""

from engine.durak.game import Durak
from engine.durak.rules import Rules, can_beat
from engine.durak.view import DurakView

__all__ = ["Durak", "DurakView", "Rules", "can_beat"]
