"""Test tournament views."""

import pytest

from bot.features.tournaments.views import build_target_prompt
from bot.i18n import Translator


@pytest.mark.parametrize("language", ["ru", "fa"])
def test_target_prompt_differs_from_ambiguous_move_prompt(language):
    translate = Translator(language)
    assert build_target_prompt([], [], "stop", True, translate).lines != [
        translate("Which do you mean?")
    ]
