"""Checks of each translation catalogue against the messages in the source code."""

import ast
import re
from functools import cache
from string import Formatter

import pytest
from babel.messages.plurals import get_plural

from bot.app import REGISTRY
from bot.commands.arguments import find_game_definition, parse_choice
from bot.core.screen import omit_advice
from bot.core.text import get_utf16_length
from bot.features.ratings.commands import PERIOD_KEYWORDS
from bot.features.tables.commands.management import parse_level
from bot.features.tables.views.lobby import LEVEL_NAMES
from bot.features.users.display_names import MAX_DISPLAY_NAME_LENGTH
from bot.games import GAME_DEFINITIONS
from bot.games.keyboard_layout import get_display_width
from bot.i18n import LANGUAGES, Translator
from tests.support.error_messages import ALL_ERROR_MESSAGES, format_error_message
from tests.support.positions import build_position
from tools import messages
from tools.messages import (
    CATALOGUE_FILENAME,
    KEYWORDS,
    LOCALES_DIRECTORY,
    SOURCE_DIRECTORY,
    get_plural_forms,
)

TRANSLATED_LANGUAGES = sorted(set(LANGUAGES) - {"en"})
parametrize_translations = pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
parametrize_languages = pytest.mark.parametrize("language", LANGUAGES)
get_template = cache(messages.extract_messages)


def load_catalogue(language):
    return messages.read_catalogue(LOCALES_DIRECTORY / language / CATALOGUE_FILENAME)


def list_translation_pairs(language):
    """Return (English text, translation) for every translated form in `language`."""
    entries = (message for message in load_catalogue(language) if message.id)
    return [
        (get_plural_forms(entry.id)[-1], form)
        for entry in entries
        for form in get_plural_forms(entry.string)
    ]


def extract_placeholders(text):
    return {field[1:] for field in Formatter().parse(text) if field[1] is not None}


@cache
def find_keyword_calls():
    """Return (location, keyword, call) for each keyword call, found independently of Babel."""
    return [
        (f"{path.relative_to(SOURCE_DIRECTORY)}:{node.lineno}", keyword, node)
        for path in SOURCE_DIRECTORY.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and (keyword := getattr(node.func, "id", None) or getattr(node.func, "attr", ""))
        in KEYWORDS
    ]


def get_message_literals(keyword, call):
    arguments = call.args[: len(KEYWORDS[keyword])]
    return tuple(argument.value for argument in arguments if isinstance(argument, ast.Constant))


def test_babel_extracts_every_marked_literal():
    """Babel skips a call in brackets inside another call: assign it to a variable first."""
    expected = {get_message_literals(keyword, call) for _, keyword, call in find_keyword_calls()}
    assert {
        get_plural_forms(message.id) for message in get_template() if message.id
    } == expected - {()}


def test_babel_extracts_every_translator_comment():
    """A comment that Babel skips would exempt its message from the width test."""
    source_code = "".join(
        path.read_text(encoding="utf-8") for path in SOURCE_DIRECTORY.rglob("*.py")
    )
    expected = set(re.findall(r"# Translators: (.*)", source_code))
    assert {comment for message in get_template() for comment in message.auto_comments} == expected


def test_every_language_has_a_catalogue_and_every_catalogue_a_language():
    assert sorted(LOCALES_DIRECTORY.rglob("*.po")) == [
        LOCALES_DIRECTORY / code / CATALOGUE_FILENAME for code in TRANSLATED_LANGUAGES
    ]


@parametrize_translations
def test_no_string_is_missing_fuzzy_or_stale(language):
    catalogue = load_catalogue(language)
    translated_ids = {
        message.id for message in catalogue if message.id and messages.is_translated(message)
    }
    assert translated_ids == {m.id for m in get_template() if m.id}, "run python -m tools.messages"
    assert not catalogue.obsolete and not catalogue.fuzzy


@parametrize_translations
def test_catalogue_header_has_attribution_and_correct_plural_rule(language):
    catalogue, plural_rule = load_catalogue(language), get_plural(language)
    assert "model-written" in catalogue.header_comment
    assert (catalogue.num_plurals, catalogue.plural_expr) == (
        plural_rule.num_plurals,
        plural_rule.plural_expr,
    )
    # Babel pads and trims the forms as it reads, so they are counted in the text.
    entries = (
        (LOCALES_DIRECTORY / language / CATALOGUE_FILENAME)
        .read_text(encoding="utf-8")
        .split("\n\n")
    )
    counts = {entry.count("\nmsgstr[") for entry in entries if "\nmsgid_plural" in entry}
    assert counts == {plural_rule.num_plurals}


@parametrize_translations
def test_a_translation_keeps_its_placeholders_commands_and_numbers(language):
    def extract_invariants(text):
        numbers = sorted(map(int, re.findall(r"\d+", text)))
        return extract_placeholders(text), sorted(re.findall("/[a-z]+", text)), numbers

    examples = {command.argument for command in REGISTRY.menu}
    for english, text in list_translation_pairs(language):
        assert extract_invariants(text) == extract_invariants(english) or english in examples, text


def test_every_call_fills_exactly_its_strings_placeholders():
    checked_count = 0
    for location, keyword, call in find_keyword_calls():
        assert not isinstance(call.args[0], ast.JoinedStr | ast.BinOp | ast.IfExp), location
        if keyword != "N_":
            names = {argument.arg for argument in call.keywords}
            expected = names | {"n"} if keyword == "pluralize" else names
            for message in get_message_literals(keyword, call):
                assert {field[0] for field in extract_placeholders(message)} == expected, location
                checked_count += 1
    assert checked_count > 300


@pytest.mark.parametrize(
    ("n", "text"),
    [(0, "0 карт"), (1, "1 карта"), (3, "3 карты"), (11, "11 карт"), (21, "21 карта")],
)
def test_russian_has_three_plural_forms(n, text):
    assert Translator("ru").pluralize("{n} card", "{n} cards", n) == text


def test_persian_plural_uses_persian_digits():
    assert Translator("fa").pluralize("{n} card", "{n} cards", 12) == "۱۲ کارت"


def test_persian_is_written_with_persian_letters_digits_and_punctuation():
    for _, text in list_translation_pairs("fa"):
        assert not re.search("[يكىة٠-٩0-9,;?]", text), text
        assert not re.search(r"\bن?می |\w های?\b|\s\u200c|\u200c\s", text), text


def test_russian_avoids_gendered_verbs_after_names():
    for _, text in list_translation_pairs("ru"):
        assert not re.search(r"\{(name|other)\} (не )?\w+(л|ла|лся|лась)\b", text), text


@parametrize_translations
def test_a_string_that_names_a_button_uses_its_label(language):
    translate, checked_count = Translator(language), 0
    names = ("Join", "Deal anyway", "Deal", "My hand", "Rematch", "Dos!")
    for english, text in list_translation_pairs(language):
        for name in re.findall(f"(?:[Tt]aps?|or) ({'|'.join(names)})", english):
            assert f"«{translate(name)}»" in text
            checked_count += 1
    assert checked_count > 10


@parametrize_translations
def test_translation_fits_width_in_translator_comment(language):
    catalogue, checked_count = load_catalogue(language), 0
    for message in get_template():
        for max_width in re.findall(
            r"(\d+) (?:letters|characters)", " ".join(message.auto_comments)
        ):
            text = catalogue[message.id].string.format(card="10♥", points=200, number=10, count=2)
            assert get_display_width(text) <= int(max_width), text
            checked_count += 1
    assert checked_count > 30


@parametrize_languages
def test_every_error_message_fits_popup_limit(language):
    translate, name = Translator(language), "ش" * MAX_DISPLAY_NAME_LENGTH
    values = {
        "name": name,
        "names": translate.join_items([name] * 5),
        **dict.fromkeys(("n", "least", "most", "ready"), 4000),
        "example": "/tournament durak 60",
        "time": translate("{n} s", n=119),
        "command": "/transfer",
        "game": max(
            (translate(definition.title) for definition in GAME_DEFINITIONS.values()), key=len
        ),
        "choices": ", ".join([*GAME_DEFINITIONS, *PERIOD_KEYWORDS]),
    }
    for code in ALL_ERROR_MESSAGES:
        assert (
            get_utf16_length(translate.format_line(format_error_message(code, values, translate)))
            <= 200
        ), code


@parametrize_languages
def test_command_descriptions_fit_both_platforms_menus(language):
    """Discord allows 100 characters and Telegram 256, but a phone shows about 60."""
    translate = Translator(language)
    for command in REGISTRY.menu:
        for text in filter(None, (command.description, command.argument)):
            assert 0 < get_utf16_length(translate(text)) <= 60
            assert (translate(text) == text) == (language == "en")


@parametrize_languages
def test_translated_command_arguments_round_trip(language):
    translate = Translator(language)
    assert [
        find_game_definition(translate(definition.title))
        for definition in GAME_DEFINITIONS.values()
    ] == list(GAME_DEFINITIONS.values())
    assert [parse_level(translate(name)) for name in LEVEL_NAMES.values()] == list(LEVEL_NAMES)
    assert [
        parse_choice(translate(name), PERIOD_KEYWORDS) for name in PERIOD_KEYWORDS.values()
    ] == list(PERIOD_KEYWORDS)


@parametrize_translations
def test_menu_examples_parse_to_legal_moves(language):
    translate, checked_count = Translator(language), 0
    durak_hands = ["7C 7H 6D 8S 9S 10S", "JC QC JH QH 8D 7D"]
    games = {
        "attack": build_position("durak", durak_hands, "AD"),
        "defend": [
            build_position("durak", durak_hands, "AD", [f"0 attack {card}"])
            for card in ("7C", "7H")
        ],
        "match": build_position("dos", ["R5 R3 G4 Y9 Y9 Y8 Y8", "B1 B1 B3 B3 B4 B4 B5"], "G5 B7"),
    }
    for definition in GAME_DEFINITIONS.values():
        for verb in (verb for verb in definition.move_commands if verb.name in games):
            positions = games[verb.name] if verb.name == "defend" else [games[verb.name]]
            views = [game.view(game.waiting_on[0]) for game in positions]
            for example in re.findall("«(.*?)»", translate(verb.argument_help)):
                assert any(
                    definition.parser.parse_moves(v, verb.name, example)[0][0] in v.legal
                    for v in views
                )
                checked_count += 1
    assert checked_count == 5


@parametrize_languages
def test_error_advice_is_separate_from_its_statement(language):
    """The web client omits the advice for guests, so no statement may name a command."""
    translate = Translator(language)
    values = dict.fromkeys(("n", "least", "most", "ready", "names", "time", "choices"), "x")
    values |= dict.fromkeys(("example", "command", "game"), "x")
    codes_with_commands = {
        code
        for code in ALL_ERROR_MESSAGES
        if re.search("/[a-z]", omit_advice(format_error_message(code, values, translate)))
    }
    # Only a typed command causes these.
    assert codes_with_commands == {"no_table", "table_open", "code_needed", "tournament_elsewhere"}
