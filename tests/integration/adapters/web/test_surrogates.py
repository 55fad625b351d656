"""A lone surrogate in a frame is replaced on input, before anything encodes it."""

import json

import pytest

from bot.adapters.web.frames import parse_frame


@pytest.mark.parametrize(
    ("frame_type", "field"), [("hello", "key"), ("tap", "name"), ("tap", "token")]
)
def test_a_lone_surrogate_is_replaced_and_a_pair_is_kept(frame_type, field):
    frame = parse_frame(json.dumps({"type": frame_type, field: "🃏\ud83c"}))
    assert getattr(frame, field) == "🃏\ufffd"
