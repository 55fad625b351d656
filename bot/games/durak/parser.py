"""The parser of typed Durak moves."""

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
from engine.cards import DURAK_CARDS
from engine.durak import DurakView

__all__ = ["format_move_arguments", "get_default_verb", "is_card_text", "parse_moves"]

# Latin T means the ten and Cyrillic Т the ace. Cyrillic А and С are accepted as the Latin letters.
_RANK_PATTERNS = {rank: NUMBER_PATTERNS[rank] for rank in range(2, 10)} | {
    10: NUMBER_PATTERNS[10] + "|t",
    11: "j|jacks?|knaves?|в|вал(ет|ьт|т)[а-я]*|سرباز|sarbaz",
    12: "q|queens?|д|дам(а|у|ой|е|ы|ами)?|дам(к|очк)[а-я]+|بیبی|bibi",
    13: "k|kings?|к|корол(ь|я|ю|ем|е|и|ей|ями)|شاه|shah",
    14: "a|aces?|т|а|туз(а|у|ом|е|ы|ов|ами)?|تک|اس|tak",
}
_RUSSIAN_SUFFIX = "(а|у|ы|и|е|ой|ей|ями|ами|ях|ах|ам|ям|[ое]в[а-я]+)?"
_SUIT_PATTERNS = {
    "C": f"c|clubs?|[♣♧☘🍀]|т|к|с|(треф|крест|крестик){_RUSSIAN_SUFFIX}|крестью?|گی?شنیز|خاج|khaj"
    "|g[ei]shniz",
    "D": f"d|diamonds?|[♦♢◆◇🔶🔷💎]|б|(буб|бубн|бубен|ромб){_RUSSIAN_SUFFIX}|خشت|khesht",
    "H": f"h|hearts?|[♥♡❤]|ч|ч[еи]рв{_RUSSIAN_SUFFIX}|червонн[а-я]+|серд(ц|ечк)[а-я]+|دل|قلب|del",
    "S": f"s|spades?|[♠♤]|п|(пик|вин){_RUSSIAN_SUFFIX}|винн[а-я]+|پیک|pik",
}
_TRUMP_PATTERN = "trumps?|коз[иы]р[а-я]*|حکم|hokm"


def parse_moves(view: DurakView, verb: str, text: str) -> list[MoveSequence]:
    if verb in ("take", "pass"):
        return [(Move(verb),)]
    phrases = parse_phrases(text, _build_vocabulary(view.trump))
    if verb == "defend":
        targets = view.unbeaten
        parses = [parse for phrase in phrases for parse in _generate_defence_parses(view, phrase)]
    else:
        targets = None
        parses = [_parse_single_cards(view, phrase) for phrase in phrases]
    get_error = partial(_get_sequence_error, view)
    resolver = MoveResolver(
        view, verb, view.rules.cards, targets, get_error, is_pairing_significant=False
    )
    return resolver.resolve_moves(parses)


def is_card_text(view: DurakView, text: str) -> bool:
    return has_exact_card(text, _build_vocabulary(view.trump))


def get_default_verb(view: DurakView) -> str:
    return "defend" if view.seat == view.defender else "attack"


@cache
def _build_vocabulary(trump: str) -> Vocabulary:
    suits = {pattern: suit for suit, pattern in _SUIT_PATTERNS.items()} | {_TRUMP_PATTERN: trump}
    return Vocabulary(
        {
            w: frozenset(c for c in DURAK_CARDS if c.rank == rank)
            for rank, w in _RANK_PATTERNS.items()
        },
        {w: frozenset(c for c in DURAK_CARDS if c.suit == suit) for w, suit in suits.items()},
        example="9♣, 10h, Qs",
    )


def _parse_single_cards(view: DurakView, phrase: Phrase) -> CommandParse:
    """Return one clause per card, ignoring a table card after "on": `transfer 7d on 7c`."""
    table_cards = {card for pair in view.table for card in pair}
    played: list[CardSet] = []
    for cards, target in split_clauses(normalize_targets(phrase)):
        played += [*cards, target] if target and target.isdisjoint(table_cards) else cards
    return tuple(Clause((cards,)) for cards in played) or (Clause(),)


def _generate_defence_parses(view: DurakView, phrase: Phrase) -> Iterator[CommandParse]:
    phrase = normalize_targets(phrase)
    cards = get_card_sets(phrase)
    if Connector.ON in phrase:
        defences = get_card_sets(phrase[: phrase.index(Connector.ON)])
        if phrase.count(Connector.ON) == 1 and len(cards) == 2 * len(defences):  # "J Q on 7 8"
            yield tuple(
                Clause((a,), b) for a, b in zip(defences, cards[len(defences) :], strict=True)
            )
        yield tuple(
            clause
            for played, target in split_clauses(phrase)
            for clause in (
                *(Clause((unpaired,)) for unpaired in played[:-1]),
                Clause(played[-1:], target),
            )
        )
    elif len(cards) == 1 and cards[0].issubset(view.unbeaten):
        yield (Clause(target=cards[0]),)
    else:
        yield _parse_single_cards(view, phrase)
        if cards and len(cards) % 2 == 0:
            pairs = list(zip(cards[::2], cards[1::2], strict=True))
            yield tuple(Clause((defence,), attack) for defence, attack in pairs)
            yield tuple(Clause((defence,), attack) for attack, defence in pairs)


def _get_sequence_error(view: DurakView, moves: MoveSequence) -> MoveParseError | None:
    verb = moves[0].verb
    if verb in ("transfer", "show"):
        return MoveParseError("one_transfer", N_("A transfer takes one card at a time."))
    if verb == "defend":
        return None
    if view.rules.throw_in != "free" and not view.taken:
        return MoveParseError(
            "one_attack", N_("Under these rules you attack with one card at a time.")
        )
    if len(view.table) + len(moves) > view.limit:
        return MoveParseError(
            "past_limit",
            N_("That would pass this bout's limit of attack cards: {limit}."),
            limit=view.limit,
        )
    if not view.table and moves[-1].cards[0].rank != moves[0].cards[0].rank:
        # Translators: to lead is to open a bout.
        return MoveParseError("mixed_lead", N_("Cards that you lead together must be of one rank."))
    return None
