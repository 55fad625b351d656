"""The parser of typed DOS moves. A typed number means a printed number, never a `#`."""

from collections.abc import Iterator
from functools import cache, partial

from bot.games.definition import MoveParseError
from bot.games.lexer import NUMBER_PATTERNS, CardSet, Connector, Vocabulary
from bot.games.parser import (
    Clause,
    CommandParse,
    MoveResolver,
    MoveSequence,
    Phrase,
    format_move_arguments,
    get_card_sets,
    has_exact_card,
    normalize_targets,
    parse_phrases,
    split_clauses,
)
from bot.i18n import N_
from engine import Move
from engine.cards import ANY_NUMBER, DOS_CARDS, WILD_COLOUR
from engine.dos import DosView, Phase

__all__ = ["format_move_arguments", "get_default_verb", "is_card_text", "parse_moves"]

_TWO_PATTERN = NUMBER_PATTERNS[2] + "|dos|дос|دو?ز|دوس"
_HASH_PATTERN = (
    "[#♯]|hash(tag)?|sharp|pound|решетк[а-я]+|(х[еэ]шт[еэ]г|диез|шарп)[а-я]*|هشتگ|شارپ|مربع"
)
_WILD_PATTERN = "wild(card)?|joker|джокер[а-я]*|дик(ая|ую|ой|ий)|جوکر|وایلد"
_COLOUR_PATTERNS = {
    "R": "r|red|[🔴🟥❤♥]|к|кр|красн[а-я]*|ق|قرمز|سرخ|ghermez",
    "G": "g|green|[🟢🟩💚]|з|зел|зелен[а-я]*|س|سبز|sabz",
    "B": "b|blue|[🔵🟦💙]|с|г|син(ий|яя|юю|ей|ее|им|его|ем|ие)?|голуб[а-я]+|ا|ابی|abi",
    "Y": "y|yellow|[🟡🟨💛]|ж|желт[а-я]*|ز|زرد|zard",
    WILD_COLOUR: "w|🌈|rainbow|радужн[а-я]+|разноцветн[а-я]+|رنگی|رنگارنگ",
}


def parse_moves(view: DosView, verb: str, text: str) -> list[MoveSequence]:
    if verb in ("draw", "pass"):
        return [(Move(verb),)]
    phrases = parse_phrases(text, _build_vocabulary())
    if verb == "match":
        targets = view.row
        parses = [parse for phrase in phrases for parse in _generate_match_parses(phrase)]
    else:
        targets = None
        parses = [
            tuple(Clause((c,)) for c in get_card_sets(phrase)) or (Clause(),) for phrase in phrases
        ]
    return MoveResolver(
        view, verb, DOS_CARDS, targets, partial(_get_sequence_error, view)
    ).resolve_moves(parses)


def is_card_text(view: DosView, text: str) -> bool:
    return has_exact_card(text, _build_vocabulary())


def get_default_verb(view: DosView) -> str:
    return "lay" if view.phase is Phase.BONUS else "match"


@cache
def _build_vocabulary() -> Vocabulary:
    def get_cards_by_number(*numbers: int) -> CardSet:
        return frozenset(card for card in DOS_CARDS if card.rank in numbers)

    numbers = NUMBER_PATTERNS | {2: _TWO_PATTERN, ANY_NUMBER: _HASH_PATTERN}
    return Vocabulary(
        {pattern: get_cards_by_number(n) for n, pattern in numbers.items()}
        | {_WILD_PATTERN: get_cards_by_number(2, ANY_NUMBER)},
        {
            w: frozenset(c for c in DOS_CARDS if c.suit == suit)
            for suit, w in _COLOUR_PATTERNS.items()
        },
        example="r5, 🟢7, y#, 2",
        any_suit_cards=get_cards_by_number(2),
        # "Wild two" and "wild #" each name one card, so the word "wild" is removed.
        substitutions=(
            (rf"\b(?:{_WILD_PATTERN}) ?(?=(?:{_TWO_PATTERN}|{_HASH_PATTERN})(?!\w))", ""),
        ),
    )


def _generate_match_parses(phrase: Phrase) -> Iterator[CommandParse]:
    cards = get_card_sets(phrase)
    if Connector.ON not in phrase:
        yield (Clause(cards),)
    if Connector.ON in phrase or Connector.WITH in phrase:
        yield split_clauses(normalize_targets(phrase))
    elif len(cards) in (2, 3):
        # Without "on", the first or last card may be the row card, unless a plus joins it to the
        # rest.
        if phrase[-2] is not Connector.PLUS:
            yield (Clause(cards[:-1], cards[-1]),)
        if phrase[1] is not Connector.PLUS:
            yield (Clause(cards[1:], cards[0]),)
    if Connector.ON not in phrase and Connector.SEPARATOR in phrase:  # such as "5, 7+2"
        groups: list[Phrase] = [()]
        for part in phrase:
            groups[-1:] = [groups[-1], ()] if part is Connector.SEPARATOR else [(*groups[-1], part)]
        yield tuple(Clause(get_card_sets(group)) for group in groups)


def _get_sequence_error(view: DosView, moves: MoveSequence) -> MoveParseError | None:
    if moves[0].verb == "lay" and (view.phase is not Phase.BONUS or len(moves) > view.bonuses):
        return MoveParseError(
            "one_lay", N_("You lay one card after a draw, or one for each bonus.")
        )
    return None
