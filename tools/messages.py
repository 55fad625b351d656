"""Bring the catalogues in bot/i18n up to date with the source, and list what is untranslated.

python -m tools.messages        updates every catalogue
python -m tools.messages de     also starts one for German
"""

import argparse
import io
import re
import sys
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

SOURCE_DIRECTORY = Path(__file__).resolve().parent.parent / "bot"
LOCALES_DIRECTORY = SOURCE_DIRECTORY / "i18n"
CATALOGUE_FILENAME = "messages.po"
# Each function that marks a message, with the 1-based positions of its singular and plural.
KEYWORDS = {
    "translate": (1,),
    "_translate": (1,),
    "translate_public": (1,),
    "N_": (1,),
    "pluralize": (1, 2),
}
_COMMENT_TAG = "Translators:"
_KEPT_HEADERS = ("Language", "Plural-Forms", "MIME-Version", "Content-")


def extract_messages(source: Path = SOURCE_DIRECTORY) -> Catalog:
    """Return the messages in the Python files under `source`, with their translator comments.

    Babel ignores a comment inside a keyword's call, and a call nested in brackets inside another.
    """
    catalogue = Catalog()
    for path in sorted(source.rglob("*.py")):
        for _, message_id, comments, _ in extract_from_file(
            "python", path, KEYWORDS, [_COMMENT_TAG], strip_comment_tags=True
        ):
            catalogue.add(message_id, auto_comments=comments)
    return catalogue


def get_plural_forms(strings: str | tuple[str, ...] | list[str] | None) -> tuple[str, ...]:
    """Return a message's id or translation as a tuple of its singular and plural forms."""
    return (strings,) if isinstance(strings, str) else tuple(strings or ("",))


def is_translated(message: Message) -> bool:
    return all(get_plural_forms(message.string)) and not message.fuzzy


def read_catalogue(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def _create_catalogue(language: str) -> Catalog:
    name = Locale.parse(language).english_name
    return Catalog(language, header_comment=f"# durakdos in {name}.\n#", fuzzy=False)


def update_catalogue(catalogue: Catalog, template: Catalog) -> Catalog:
    """Merge `template` into `catalogue` and return it.

    A reworded message keeps the closest old translation, marked fuzzy until it is reviewed.
    """
    catalogue.update(template)
    for message in catalogue:
        # Babel guesses format flags, which differ between its versions.
        message.flags &= {"fuzzy"}
    return catalogue


def format_catalogue(catalogue: Catalog) -> str:
    """Return `catalogue` as PO text.

    Line numbers, dates and versions are omitted, so the text changes only when a message does.
    """
    buffer = io.BytesIO()
    write_po(buffer, catalogue, width=0, no_location=True, ignore_obsolete=True)
    header, _, entries = buffer.getvalue().decode().partition("\n\n")
    header_pattern = rf'#|msg|"({"|".join(_KEPT_HEADERS)})(?!-Team)'
    lines = [line.rstrip() for line in header.splitlines() if re.match(header_pattern, line)]
    return "\n".join([*lines, "", entries.rstrip(), ""])


def _parse_language_code(code: str) -> str:
    try:
        if re.fullmatch("[a-z]{2,3}", code.lower()):
            return str(Locale.parse(code))
    except UnknownLocaleError:
        pass
    raise argparse.ArgumentTypeError(f"{code!r} is not a language code such as de")


def main(arguments: list[str] | None = None, source: Path = SOURCE_DIRECTORY) -> int:
    """Update the catalogues. Return 1 if any message is untranslated, otherwise 0."""
    parser = argparse.ArgumentParser(prog="python -m tools.messages", description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("new", nargs="*", type=_parse_language_code, metavar="LANGUAGE")
    new_languages = parser.parse_args(arguments).new
    locales_directory, extracted = source / "i18n", extract_messages(source)
    languages = {path.parent.name for path in locales_directory.glob(f"*/{CATALOGUE_FILENAME}")}
    untranslated_count = 0
    for language in sorted({*languages, *new_languages}):
        path = locales_directory / language / CATALOGUE_FILENAME
        label = f"{language}/{CATALOGUE_FILENAME}"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            print(f"Started {label}. Add {language!r} to LANGUAGES in bot/i18n/__init__.py.")
        catalogue = update_catalogue(
            read_catalogue(path) if path.exists() else _create_catalogue(language), extracted
        )
        path.write_text(format_catalogue(catalogue), encoding="utf-8", newline="\n")
        missing = [message for message in catalogue if message.id and not is_translated(message)]
        print(f"{label}: {len(catalogue)} strings, {len(missing)} to translate")
        for message in missing:
            print(f"  {'fuzzy' if message.fuzzy else 'missing'}: {get_plural_forms(message.id)[0]}")
        untranslated_count += len(missing)
    return 1 if untranslated_count else 0


if __name__ == "__main__":
    sys.exit(main())
