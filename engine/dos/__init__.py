"""DOS, for two to four players."""

from engine.dos.game import Dos
from engine.dos.rules import earns_bonus, get_card_points, list_matches
from engine.dos.view import DosView, Phase, Round

__all__ = ["Dos", "DosView", "Phase", "Round", "earns_bonus", "get_card_points", "list_matches"]
