"""Test which packages may modify a table."""

import re
from pathlib import Path

import bot


def test_only_tables_and_tournaments_packages_modify_tables():
    edit_pattern = re.compile(
        r"(?<!Menu\(translate\))"  # Menu.with_table only reads the table.
        r"\.with_(table|seats?|settings|enrollment|timestamps|activity)\("
        r"|replace\((\w+\.)?(table|seat)\b"
    )
    root = Path(bot.__file__).parent
    editing_packages = {
        path.relative_to(root).parts[:2]
        for path in root.rglob("*.py")
        if edit_pattern.search(path.read_text("utf-8"))
    }
    assert editing_packages == {("features", "tables"), ("features", "tournaments")}
