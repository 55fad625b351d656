"""Test that display names are sanitized."""

import pytest

from bot.features.users.display_names import sanitize_name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("<b>x", "<b>x"),
        ("@everyone", "＠everyone"),
        ("t.me/spam", "t․me∕spam"),
        ("/stop", "∕stop"),
        ("A. Smith", "A. Smith"),
        ("a\nb\tc", "a b c"),
        ("\u202eevil\u2066", "evil"),
        ("علی\u200cرضا", "علی\u200cرضا"),
        ("😀" * 64, "😀" * 15 + "…"),
        ("e" + "\u0301" * 60, "e\u0301\u0301"),
        (" \u3164\u200d\u2800", ""),
        ("\ud800\x00x", "x"),
    ],
    ids=ascii,
)
def test_name_is_truncated_and_stripped_of_mentions_links_and_bidi_controls(name, expected):
    assert sanitize_name(name) == expected
