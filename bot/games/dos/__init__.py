"""The game definition of DOS."""

from bot.games.common import PASS_VERB
from bot.games.definition import GameDefinition, MoveCommand
from bot.games.dos import house_rules, parser, presenter, turns, tutorial
from bot.i18n import N_
from engine.dos import Dos, DosView
from engine.dos.game import DOS as CALL

DOS = GameDefinition[DosView](
    name=Dos.name,
    title=N_("DOS"),
    aliases=("dos", "дос", "دز", "دُز", "دوس", "داس"),
    player_counts=Dos.seats,
    move_commands=(
        MoveCommand(
            "match",
            N_("DOS: match a card of the centre row"),
            N_("Such as R5, or R3+G4 on B7"),
            alias_pattern="крою|покрываю|جور",
        ),
        MoveCommand(
            "draw",
            N_("DOS: draw a card"),
            alias_pattern="(i )?(draw|take)( a card)?|(я )?(беру|взять|тяну)( карту)?"
            "|(کارت )?(می ?کشم|بکش)",
        ),
        MoveCommand(
            "lay",
            N_("DOS: lay a card in the centre row"),
            N_("Your card, such as R5"),
            alias_pattern="кладу|выкладываю|в ряд|می ?(گذارم|ذارم)|بذار",
        ),
        PASS_VERB,
        MoveCommand(
            "dos",
            N_("DOS: call Dos, or catch someone who has not"),
            is_call_or_catch=True,
            alias_pattern="дос|دو?ز|دوس",
        ),
    ),
    options=house_rules.OPTIONS,
    tutorial_record=tutorial.TUTORIAL_RECORD,
    call_or_catch_verbs=turns.CALL_OR_CATCH_VERBS,
    call_move=CALL,
    tournament_rules={"target": house_rules.ONE_ROUND_TARGET},
    lobby_rules=house_rules,
    turn_rules=turns,
    parser=parser,
    presenter=presenter,
    tutorial=tutorial,
)
