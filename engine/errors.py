"""The engine's public exceptions, and the error codes of illegal moves."""

ERROR_MESSAGES = {
    "malformed": "that is not a move of this game",
    "no_such_seat": "there is no such seat",
    "game_over": "the game is over",
    "not_your_turn": "it is not this seat's turn",
    "not_in_hand": "the seat does not hold that card",
    # Durak
    "out": "the seat is out of the game",
    "not_defender": "only the defender may do that",
    "not_attacker": "the seat is not an attacker in this bout",
    "not_neighbour": "only the defender's neighbours attack",
    "must_lead": "the main attacker has to lead a card",
    "wait_for_defence": "the defender has yet to beat or take a card",
    "already_passed": "the seat has passed",
    "rank_not_on_table": "no card of that rank is on the table",
    "limit_reached": "the bout's limit of attack cards is reached",
    "nothing_to_beat": "there is no such card to beat",
    "already_taken": "the defender has taken",
    "too_low": "the card is too low",
    "wrong_suit": "the card is neither of the attack's suit nor a trump",
    "no_transfers": "transfers are not among the house rules",
    "transfer_too_late": "a card of this bout is already beaten",
    "transfer_rank": "a transfer needs a card of the attack's rank",
    "transfer_limit": "the next defender could not be attacked with so many cards",
    "no_showing": "showing a trump is not among the house rules",
    "show_card": "only the trump of the attack's rank can be shown",
    "already_shown": "that card has been shown once in this game",
    # DOS
    "not_in_row": "that card is not in the centre row",
    "too_many_cards": "a match is two cards at most",
    "no_match": "the numbers do not match",
    "matching_over": "the matching is over for this turn",
    "already_drew": "a turn has one draw",
    "draw_after_match": "there is no draw after a match",
    "cannot_lay": "a card is laid only after a draw or for a bonus",
    "match_or_draw": "a turn starts with a match or a draw",
    "match_or_lay": "a draw is followed by a match or a lay",
    "not_exposed": "the seat is not exposed with two cards",
    "catch_self": "a seat cannot catch itself",
}


class IllegalMove(ValueError):
    """A rejected move. `code` is a key of `ERROR_MESSAGES`; no code or message names a card."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code

    def __str__(self) -> str:
        return ERROR_MESSAGES[self.code]


class BadRecord(ValueError):
    """An invalid game record. The message names the cause."""
