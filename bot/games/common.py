"""Move helpers and error messages that both games share."""

from bot.core.screen import append_advice
from bot.games.definition import MoveCommand
from bot.i18n import N_, Translator
from engine import Move, View

PASS_VERB = MoveCommand(
    "pass",
    N_("Play no more cards for now"),
    alias_pattern=(
        "(i )?pass|done|no more|finish|бито|бита|отбой|пас|пасую|все|хватит|پاس|بس|بسه|تمام|تموم"
    ),
)


def get_only_move(view: View, ignored_verbs: frozenset[str] = frozenset()) -> Move | None:
    moves = [move for move in view.legal if move.verb not in ignored_verbs]
    return moves[0] if len(moves) == 1 and view.seat in view.waiting_on else None


def list_legal_moves(view: View, verb: str) -> list[Move]:
    return [move for move in view.legal if move.verb == verb]


def get_seat_left_of_dealer(view: View) -> int:
    return (view.dealer + 1) % len(view.counts)


def format_common_error(code: str, translate: Translator) -> str:
    """Return the message for an error `code` that is not specific to one game's rules."""
    match code:
        case "game_over":
            return append_advice(
                translate("This game is over."), translate("Start another with /play.")
            )
        case "no_such_seat":
            return append_advice(
                translate("Nobody sits in that seat."), translate("/table shows who is playing.")
            )
        case "not_your_turn":
            return translate("It is not your turn. Your hand will say when it is.")
    return append_advice(
        translate("That is not a move in this game."),
        translate("Tap a button on your hand, or see /rules."),
    )


def format_not_in_hand_error(cards: str, translate: Translator) -> str:
    # The message also covers a card that one command names twice, whose first use is rolled back.
    return append_advice(
        translate("You can play only cards that you hold, each once, so not {cards}.", cards=cards),
        translate("/hand shows yours."),
    )
