"""The text for each error code of tables. Each fits a 200-character pop-up."""

from bot.commands.error_messages import ErrorMessages
from bot.i18n import N_

ERROR_MESSAGES: ErrorMessages = {
    # Only a group gets this one. Its advice is translated differently from that of "no_tables".
    "no_table": N_("There is no table here. Open one with /play."),
    "no_tables": (N_("You are not at a table."), N_("Open one with /play.")),
    "in_a_lobby": (
        N_("You have a seat here already."),
        N_("Tap Deal, or /leave to open another table."),
    ),
    "table_open": N_(
        "A table here has free seats. Sit down with /join. Another can open after its deal."
    ),
    "too_many_here": (
        N_("This chat has its {n} tables."),
        N_("Get in line with /join, or use another channel or topic."),
    ),
    "own_table_open": (
        N_("Your game here is still going."),
        N_("See it with /hand, or end it with /cancel."),
    ),
    "closed": (N_("That table has closed."), N_("Open a new one with /play.")),
    "not_dealt": N_("The cards have not been dealt yet. Tap Deal when everyone is in."),
    "already_dealt": (N_("The cards have been dealt."), N_("Newcomers can /join for the rematch.")),
    "game_over": (N_("That game is over."), N_("Tap Rematch, or open a new table with /play.")),
    "not_seated": (N_("You are not at this table."), N_("Send /join to get a seat.")),
    "in_line": (
        N_("You are in line for a seat at this table."),
        N_("To give up your place, send /leave."),
    ),
    "full": N_("Every seat is taken."),
    "line_full": (N_("This line is as long as it can be."), N_("Open another table with /play.")),
    "kicked": N_("You were removed from this table, so you cannot join it again."),
    "link_not_yours": N_("This link is for players already seated. Tap Join in the group."),
    "bad_code": N_("No open lobby has that code. A code works only until the deal."),
    "code_needed": N_("Send /join and your friend's code, or open your own table with /play."),
    "too_many_guesses": N_("Too many wrong codes. Try again in {time}."),
    "too_many_tables": (
        N_("You are at the limit of tables, {n}."),
        N_("Leave one first with /leave."),
    ),
    "no_other_side": N_("Nobody is on the other team yet. Add a player or a computer first."),
    "not_ready": N_("Not ready: {names}. They can tap Join, or Deal anyway leaves them out."),
    "not_ready_yourself": N_("I cannot send you your cards yet. Tap Join, then Start."),
    "too_few": N_("Seats still to fill: {n}. Wait for friends, or add a computer."),
    "too_many_for_rules": N_("Those rules cannot seat everyone who is here."),
    "not_host": (
        N_("Only the host, {names}, can change this table."),
        N_("For how to play, send /rules."),
    ),
    "not_host_or_admin": (
        N_("Only the host or a chat admin can do that."),
        N_("You can go with /leave."),
    ),
    "not_idle": N_("During a game, only a player who has missed a turn can be removed."),
    "nobody_to_kick": N_("There is nobody else at this table."),
    "no_pauses_left": N_("You have used your pauses for this game: {n} each."),
    "cannot_cancel": N_("Someone has finished this game and gone, so it has to count."),
    "nothing_to_claim": N_("A game can be claimed only from someone whose move is overdue."),
    "other_game": N_("{command} is not a move in {game}. Your hand shows what you can do."),
    "too_late": N_("That was sent before the present turn began, so it was not played."),
    "turn_ended": N_("The turn would end before all of those were played. Send fewer cards."),
    "too_early": N_("Too early: they have a moment to call. Each press makes you wait again."),
    "nobody_exposed": N_("Nobody is holding two cards without having called."),
    "no_hints": N_("Hints are off when two or more people are playing."),
    "no_page": N_("This bot has no live table just now. Play on here in the chat."),
}
