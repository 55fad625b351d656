"""The game definition of Durak."""

from bot.games.common import PASS_VERB
from bot.games.definition import GameDefinition, MoveCommand
from bot.games.durak import house_rules, parser, presenter, turns, tutorial
from bot.i18n import N_
from engine.durak import Durak, DurakView

# Translators: 7C is the seven of clubs, as a player may type it.
_CARD_ARGUMENT_HELP = N_("Your card, such as 7C")

DURAK = GameDefinition[DurakView](
    name=Durak.name,
    title=N_("Durak"),
    aliases=("durak", "дурак", "дурака", "دوراک", "دورک"),
    player_counts=Durak.seats,
    move_commands=(
        MoveCommand(
            "attack",
            N_("Durak: lead a card, or throw one in"),
            _CARD_ARGUMENT_HELP,
            alias_pattern="lead|throw( in)?|(за)?хожу( с)?|подки(дываю|ну)|حمله( با)?|اضافه",
        ),
        MoveCommand(
            "defend",
            N_("Durak: beat an attack card"),
            N_("Your card, such as JC, or JC on 7C"),
            alias_pattern="beat|cover|бью|крою|отбиваю(сь)?|دفاع( با)?|می ?زنم",
        ),
        MoveCommand(
            "take",
            N_("Durak: pick up the cards on the table"),
            alias_pattern="(i )?(take( it| them)?|pick up)|(я )?(беру|забираю|взял[а]?|взять"
            "|принимаю)"
            "|بر ?می ?دارم"
            "|برداشتم"
            "|بردار",
        ),
        MoveCommand(
            "transfer",
            N_("Durak: send the attack on to the next player"),
            _CARD_ARGUMENT_HELP,
            alias_pattern="перевожу|перевод|перевести|انتقال( با)?",
        ),
        MoveCommand(
            "show",
            N_("Durak: transfer by showing a trump"),
            _CARD_ARGUMENT_HELP,
            alias_pattern="показываю|показать|проездной|(نشان|نشون)( می ?دهم| می ?دم| دادن)?",
        ),
        PASS_VERB,
    ),
    options=house_rules.OPTIONS,
    presets=house_rules.PRESETS,
    default_rules_by_language=house_rules.DEFAULT_RULES_BY_LANGUAGE,
    tutorial_record=tutorial.TUTORIAL_RECORD,
    reveal_verbs=frozenset({"show"}),
    has_durak=True,
    tournament_rules={"teams": False},
    lobby_rules=house_rules,
    turn_rules=turns,
    parser=parser,
    presenter=presenter,
    tutorial=tutorial,
)
