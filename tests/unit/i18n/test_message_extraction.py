"""Tests of `python -m tools.messages` on a small source tree."""

import pytest

from tools.messages import main, read_catalogue

SAMPLE_SOURCE = """
# Translators: a button.
TAKE = N_("Take")
line = f"{translate('Trump')} {ctx.translate(TAKE)}"
count = translate.pluralize("{n} card", "{n} cards", 3)
"""


@pytest.fixture
def source_directory(tmp_path):
    (tmp_path / "i18n").mkdir()
    (tmp_path / "game.py").write_text(SAMPLE_SOURCE)
    return tmp_path


def write_translation(path, english, text):
    empty_entry = f'msgid "{english}"\nmsgstr ""'
    path.write_text(
        path.read_text("utf-8").replace(empty_entry, f'{empty_entry[:-1]}{text}"'), "utf-8"
    )


def test_new_catalogue_has_all_messages_comments_and_plural_forms(source_directory, capsys):
    assert main(["PL"], source_directory) == 1
    polish = read_catalogue(source_directory / "i18n/pl/messages.po")
    assert [m.id for m in polish if m.id] == ["Take", "Trump", ("{n} card", "{n} cards")]
    assert polish["Take"].auto_comments == ["a button."] and polish.num_plurals == 3
    assert "missing: Trump" in capsys.readouterr().out


def test_changed_line_numbers_do_not_change_catalogue(source_directory):
    main(["de"], source_directory)
    write_translation(path := source_directory / "i18n/de/messages.po", "Trump", "Trumpf")
    original_bytes = path.read_bytes()
    (source_directory / "game.py").write_text("\n\n" + SAMPLE_SOURCE)
    main([], source_directory)
    assert (
        path.read_bytes() == original_bytes
        and b"Trumpf" in original_bytes
        and b"Date" not in original_bytes
    )


def test_reworded_message_is_fuzzy_and_removed_message_is_deleted(source_directory, capsys):
    main(["de"], source_directory)
    write_translation(path := source_directory / "i18n/de/messages.po", "Trump", "Trumpf")
    (source_directory / "game.py").write_text('translate("Trumps")')
    assert main([], source_directory) == 1 and "fuzzy: Trumps" in capsys.readouterr().out
    assert "Trumpf" in path.read_text() and "Take" not in path.read_text()
    path.write_text(path.read_text().replace("#, fuzzy\n", ""))
    assert main([], source_directory) == 0


@pytest.mark.parametrize("code", ["zz", "../de", "german"])
def test_invalid_language_code_is_rejected(source_directory, code, capsys):
    with pytest.raises(SystemExit):
        main([code], source_directory)
    assert "is not a language code" in capsys.readouterr().err
    assert not list((source_directory / "i18n").iterdir())
