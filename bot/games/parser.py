"""The parser that both games share: from a typed move's tokens to its legal interpretations."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.games.definition import MoveParseError
from bot.games.lexer import CardSet, Connector, Token, Vocabulary
from bot.i18n import N_
from engine import Card, Move, View
from engine.cards import Cards, sort_cards

MAX_CARDS = 12  # six defences, each with the card that it beats
MAX_PHRASES = 8
MAX_SEQUENCES = 100  # limits only commands of several moves; one move is bounded by the legal moves

Phrase = tuple[CardSet | Connector, ...]
MoveSequence = tuple[Move, ...]


class Clause(NamedTuple):
    """One typed move. An empty field was omitted by the player and matches anything."""

    played: tuple[CardSet, ...] = ()
    target: CardSet = frozenset()

    def matches_move(self, move: Move) -> bool:
        if self.target and move.on not in self.target:
            return False
        if not self.played:
            return True
        return len(self.played) == len(move.cards) and any(
            all(card in card_set for card, card_set in zip(cards, self.played, strict=True))
            for cards in (move.cards, move.cards[::-1])
        )


# One possible parse of a whole command.
CommandParse = tuple[Clause, ...]


def format_move_arguments(move: Move) -> str:
    return str(move).removeprefix(move.verb).strip()


# Grouping tokens into cards


def parse_phrases(text: str, vocabulary: Vocabulary) -> list[Phrase]:
    """Return each way to group the tokens of `text` into cards. Raises MoveParseError."""
    phrases = _group_tokens(vocabulary.tokenize_text(text), vocabulary.any_suit_cards)
    if len(get_card_sets(phrases[0])) > MAX_CARDS:
        raise MoveParseError("too_many_named", N_("That is too many cards for one command."))
    return [
        variant for phrase in phrases for variant in _rewrite_equals(_normalize_connectors(phrase))
    ]


def has_exact_card(text: str, vocabulary: Vocabulary) -> bool:
    """Return whether `text` parses as cards and identifies at least one card exactly."""
    try:
        return any(len(cards) == 1 for cards in get_card_sets(parse_phrases(text, vocabulary)[0]))
    except MoveParseError:
        return False


def get_card_sets(phrase: Phrase) -> tuple[CardSet, ...]:
    return tuple(part for part in phrase if not isinstance(part, Connector))


def _group_tokens(tokens: Sequence[Token], any_suit_cards: CardSet) -> list[Phrase]:
    """Return the lowest-cost ways to pair the ranks and suits in `tokens`.

    The priorities are to respect the spacing, then to form the fewest cards, then to form cards
    that exist.
    """
    split_cost, card_cost, wrong_suit_cost = 10_000, 100, 1
    best_by_index: dict[int, tuple[int, list[Phrase]]] = {len(tokens): (0, [()])}
    for index in reversed(range(len(tokens))):
        token = tokens[index]
        options: list[tuple[int, CardSet | Connector, int]] = [
            (card_cost, token.connector or token.rank or token.suit, index + 1)
        ]
        if index + 1 < len(tokens):
            next_token = tokens[index + 1]
            rank, suit = (
                (token.rank, next_token.suit) if token.rank else (next_token.rank, token.suit)
            )
            if rank & suit:
                options.append((card_cost, rank & suit, index + 2))
            elif suit and rank & any_suit_cards:
                options.append((card_cost + wrong_suit_cost, rank & any_suit_cards, index + 2))
        costs = [
            cost
            + best_by_index[next_index][0]
            + split_cost * (next_index < len(tokens) and tokens[next_index].is_attached)
            for cost, _, next_index in options
        ]
        phrases = [
            (part, *tail)
            for cost, (_, part, next_index) in zip(costs, options, strict=True)
            if cost == min(costs)
            for tail in best_by_index[next_index][1]
        ]
        if len(phrases) > MAX_PHRASES:
            raise _build_ambiguity_error()
        best_by_index[index] = min(costs), phrases
    return best_by_index[0][1]


def _normalize_connectors(phrase: Phrase) -> Phrase:
    """Collapse consecutive connectors to the last non-separator, and drop dangling ones."""
    parts: list[CardSet | Connector] = []
    for part in phrase:
        if isinstance(part, Connector) and parts and isinstance(parts[-1], Connector):
            parts[-1] = parts[-1] if part is Connector.SEPARATOR else part
        else:
            parts.append(part)
    if parts and isinstance(parts[-1], Connector):
        parts.pop()
    if parts and parts[0] in (Connector.WITH, Connector.PLUS, Connector.SEPARATOR):
        del parts[0]
    return tuple(parts)


def _rewrite_equals(phrase: Phrase) -> list[Phrase]:
    """Replace EQUALS with ON, so that `7+2 = 9` and `9 = 7+2` both become `7+2 on 9`."""
    if Connector.EQUALS not in phrase:
        return [phrase]
    index = phrase.index(Connector.EQUALS)
    left_count, right_count = len(get_card_sets(phrase[:index])), len(get_card_sets(phrase[index:]))
    forward = tuple(Connector.ON if part is Connector.EQUALS else part for part in phrase)
    if forward.count(Connector.ON) > 1 or left_count > right_count or not left_count:
        return [forward]
    return [forward[::-1]] if left_count < right_count else [forward, forward[::-1]]


# Grouping cards into clauses


def normalize_targets(phrase: Phrase) -> Phrase:
    """Return `phrase` with each target after ON: `7 with J` and `on 7 J` become `J on 7`."""
    if Connector.ON not in phrase:
        if Connector.WITH not in phrase:
            return phrase
        return tuple(Connector.ON if part is Connector.WITH else part for part in reversed(phrase))
    if phrase[0] is Connector.ON and phrase.count(Connector.ON) == 1:
        return (*phrase[2:], *phrase[:2])
    return phrase


def split_clauses(phrase: Phrase) -> CommandParse:
    """Split `phrase`, a result of `normalize_targets`, after each target."""
    clauses: list[Clause] = []
    played: list[CardSet] = []
    for index, part in enumerate(phrase):
        if isinstance(part, Connector):
            continue
        if index and phrase[index - 1] is Connector.ON:
            clauses.append(Clause(tuple(played), part))
            played = []
        else:
            played.append(part)
    return (*clauses, Clause(tuple(played))) if played or not clauses else tuple(clauses)


# Resolving clauses to moves


@dataclass(frozen=True, slots=True)
class MoveResolver:
    """Matches parsed clauses against a seat's legal moves for one `verb`."""

    view: View
    verb: str
    deck: Cards
    targets: Cards | None  # cards that can be played on; None if `verb` has no target
    # Returns an error if moves that are each legal now cannot be played in sequence.
    get_sequence_error: Callable[[MoveSequence], MoveParseError | None]
    # Whether sequences that pair the same cards with different targets are distinct.
    is_pairing_significant: bool = True

    def resolve_moves(self, parses: Iterable[CommandParse]) -> list[MoveSequence]:
        parses = list(dict.fromkeys(parses))
        legal = [move for move in self.view.legal if move.verb == self.verb]
        moves_by_clause = {
            clause: [move for move in legal if clause.matches_move(move)]
            for clause in {clause for parse in parses for clause in parse}
        }
        sequences: dict[Hashable, MoveSequence] = {}
        errors: list[MoveParseError] = []
        for parse in parses:
            choices = [moves_by_clause[clause] for clause in parse]
            if all(choices):
                sequences = self._combine_moves(choices, errors) | sequences
        if sequences:
            return list(sequences.values())
        if errors:
            raise errors[0]
        parse = min(parses, key=self._count_missing_cards)
        clause = next(clause for clause in parse if not moves_by_clause[clause])
        if legal:
            self._validate_partial_cards(clause)
        return [(self._build_closest_move(clause),)]

    def _combine_moves(
        self, choices: list[list[Move]], errors: list[MoveParseError]
    ) -> dict[Hashable, MoveSequence]:
        sequences: dict[Hashable, MoveSequence] = {
            self._get_equivalence_key((move,)): (move,) for move in choices[0]
        }
        for moves in choices[1:]:
            if len(sequences) > MAX_SEQUENCES or len(moves) > MAX_SEQUENCES:
                raise _build_ambiguity_error()
            extended: dict[Hashable, MoveSequence] = {}
            for sequence in ((*prefix, move) for prefix in sequences.values() for move in moves):
                if error := self.get_sequence_error(sequence) or self._get_duplicate_error(
                    sequence
                ):
                    errors[:] = [error]
                else:
                    extended.setdefault(self._get_equivalence_key(sequence), sequence)
                if len(extended) > MAX_SEQUENCES:
                    raise _build_ambiguity_error()
            sequences = extended
        return sequences

    def _get_equivalence_key(self, sequence: MoveSequence) -> Hashable:
        if self.is_pairing_significant:
            return tuple(sorted(map(str, sequence)))
        return frozenset(card for move in sequence for card in (*move.cards, move.on))

    def _get_duplicate_error(self, sequence: MoveSequence) -> MoveParseError | None:
        played = [card for move in sequence for card in move.cards]
        if any(played.count(card) > self.view.hand.count(card) for card in sequence[-1].cards):
            return MoveParseError("card_twice", N_("That would play the same card twice."))
        target = sequence[-1].on
        if target and [move.on for move in sequence].count(target) > (self.targets or ()).count(
            target
        ):
            return MoveParseError("target_twice", N_("That would make two moves on the same card."))
        return None

    def _count_missing_cards(self, parse: CommandParse) -> int:
        """Count the cards in `parse` that are missing from the hand or from `targets`."""
        return sum(
            sum(cards.isdisjoint(self.view.hand) for cards in clause.played)
            + bool(clause.target and clause.target.isdisjoint(self.targets or ()))
            for clause in parse
        )

    def _validate_partial_cards(self, clause: Clause) -> None:
        """Raise MoveParseError if a bare rank or suit in `clause` matches no available card.

        Otherwise the engine's error would name a card that the player never typed.
        """
        if any(len(cards) > 1 and cards.isdisjoint(self.view.hand) for cards in clause.played):
            raise MoveParseError("no_such_card", N_("You hold no such card. /hand shows yours."))
        if len(clause.target) > 1 and clause.target.isdisjoint(self.targets or ()):
            # Translators: the card to beat in Durak, or to match in DOS.
            raise MoveParseError("no_such_target", N_("There is no such card to play on."))

    def _build_closest_move(self, clause: Clause) -> Move:
        """Return a move that matches `clause`, preferring available cards, for the engine to
        reject.
        """
        all_cards = frozenset(self.deck)
        remaining = Counter(self.view.hand)
        target_suits = {
            card.suit for card in self.targets or () if card in (clause.target or all_cards)
        }
        played: list[Card] = []
        for cards in sorted(clause.played or (all_cards,), key=len):
            played.append(
                min(cards, key=lambda c: (remaining[c] < 1, c.suit not in target_suits, c.order))
            )
            remaining[played[-1]] -= 1
        if self.targets is None:
            return Move(self.verb, sort_cards(played))
        targets, rank_sum = self.targets, sum(card.rank for card in played)
        target = min(
            clause.target or all_cards,
            key=lambda c: (
                c not in targets,
                c.suit != played[0].suit,
                abs(c.rank - rank_sum),
                c.order,
            ),
        )
        return Move(self.verb, sort_cards(played), target)


def _build_ambiguity_error() -> MoveParseError:
    return MoveParseError(
        "too_vague", N_("That could mean too many things. Name each card in full.")
    )
