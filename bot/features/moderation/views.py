"""Builds the messages of /moderate: menu, lists, confirmations and announcements."""

from collections.abc import Sequence
from enum import StrEnum

from bot.commands.callback_data import CallbackData
from bot.commands.message_builder import MessageBuilder, split_into_rows
from bot.core import BoldLine, ButtonStyle
from bot.features.ratings.models import ActionType, ModerationAction
from bot.features.ratings.views import format_relative_time
from bot.features.users.display_names import format_person_name
from bot.games import GAME_DEFINITIONS
from bot.i18n import N_, Translator

PAGE_SIZE = 8


class ModerationStep(StrEnum):
    LIST = "list"
    CONFIRM = "ask"  # ask whether to apply an action, or to undo an active one
    CONFIRM_UNDO = "reopen"  # ask whether to undo an action, in a new message
    APPLY = "make"
    UNDO = "undo"


_MENU_LABELS = {
    # Translators: buttons, one to a row: 30 characters at most.
    ActionType.BAN: N_("Take a player off"),
    ActionType.VOID: N_("Void a game"),
    ActionType.SEASON: N_("Start a new season"),
    None: N_("Undo something"),
}
_HEADINGS = {
    ActionType.BAN: N_("Take whom off the leaderboard?"),
    ActionType.VOID: N_("Void which game? Players are in finishing order."),
    None: N_("Undo what?"),
}


def _build_callback(
    step: ModerationStep, action_type: ActionType | None, number: int
) -> CallbackData:
    return CallbackData("moderate", text=f"{step}:{action_type or ''}:{number}")


def build_menu_message(translate: Translator) -> MessageBuilder:
    lines = [
        translate("Look after this chat's leaderboard."),
        translate("I ask first and tell the chat who did it. Everything can be undone."),
    ]
    rows = split_into_rows(
        (
            _build_callback(ModerationStep.LIST, action_type, 1).build_button(translate(text))
            for action_type, text in _MENU_LABELS.items()
        ),
        1,
    )
    return MessageBuilder(translate, translate("🛡 For admins"), lines, rows)


def build_list_message(
    action_type: ActionType | None,
    actions: Sequence[ModerationAction],
    page: int,
    now: float,
    translate: Translator,
) -> MessageBuilder:
    """Build one page of `actions`, which holds `PAGE_SIZE + 1` items if a next page exists."""
    lines, buttons = [], []
    for number, action in enumerate(actions[:PAGE_SIZE], (page - 1) * PAGE_SIZE + 1):
        lines.append(f"{translate.format_number(number)}. {_format_action(action, now, translate)}")
        buttons.append(
            _build_callback(
                ModerationStep.CONFIRM, action.action_type, action.subject_id
            ).build_button(translate.format_number(number))
        )
    page_links = [(page - 1, "‹")] * (page > 1) + [(page + 1, "›")] * (len(actions) > PAGE_SIZE)
    rows = split_into_rows(buttons, PAGE_SIZE // 2)
    rows.append(
        [
            _build_callback(ModerationStep.LIST, action_type, number).build_button(arrow)
            for number, arrow in page_links
        ]
    )
    rows.append([CallbackData("moderate").build_button(translate("‹ Back"))])
    heading = (
        translate(_HEADINGS[action_type])
        if lines
        else translate("There is nothing to choose from.")
    )
    return MessageBuilder(translate, lines=[BoldLine(heading), *lines], rows=rows)


def _format_action(action: ModerationAction, now: float, translate: Translator) -> str:
    if action.applied_at is None:
        if action.action_type is ActionType.VOID:
            return _format_game(action, now, translate)
        games_text = translate.pluralize("{n} game", "{n} games", action.game_count)
        return f"{translate.isolate_text(_format_player_name(action, translate))} · {games_text}"
    if action.action_type is ActionType.BAN:
        description = translate(
            "Off the leaderboard: {name}", name=_format_player_name(action, translate)
        )
    elif action.action_type is ActionType.VOID:
        description = translate("Void: {game}", game=_format_game(action, now, translate))
    else:
        description = translate("The start of season {n}", n=action.season)
    return (
        f"{description} · "
        # Translators: the admin who did it.
        f"{translate('by {name}', name=format_person_name(action.admin_name, translate))}"
    )


def _format_player_name(action: ModerationAction, translate: Translator) -> str:
    return format_person_name(action.names[0], translate)


def _format_game(action: ModerationAction, now: float, translate: Translator) -> str:
    names = translate.join_items(format_person_name(name, translate) for name in action.names)
    return (
        f"{translate(GAME_DEFINITIONS[action.game_type].title)} · "
        f"{format_relative_time(action.game_ended_at, now, translate)} · {names}"
    )


def build_confirmation_message(
    action: ModerationAction, now: float, translate: Translator
) -> MessageBuilder:
    question, *lines = (
        _format_undo_prompt(action, now, translate)
        if action.is_active
        else _format_apply_prompt(action, now, translate)
    )
    confirm_callback = _build_callback(
        ModerationStep.UNDO if action.is_active else ModerationStep.APPLY,
        action.action_type,
        action.subject_id,
    )
    row = [
        confirm_callback.build_button(translate("Yes"), ButtonStyle.RED),
        CallbackData("moderate").build_button(translate("Cancel")),
    ]
    lines.append(translate("The chat will see your name beside this."))
    return MessageBuilder(translate, lines=[BoldLine(question), *lines], rows=[row])


def _format_apply_prompt(action: ModerationAction, now: float, translate: Translator) -> list[str]:
    if action.action_type is ActionType.BAN:
        return [
            translate(
                "Take {name} off the leaderboard?", name=_format_player_name(action, translate)
            ),
            translate("Ratings are worked out again without them. They can still play, unrated."),
        ]
    if action.action_type is ActionType.VOID:
        return [
            translate("Void this game?"),
            _format_game(action, now, translate),
            translate("Ratings and records are worked out again without it."),
        ]
    return [
        translate("Start season {n}?", n=action.season),
        translate("Everyone's rating starts afresh. Past seasons stay in /leaderboard."),
    ]


def _format_undo_prompt(action: ModerationAction, now: float, translate: Translator) -> list[str]:
    if action.action_type is ActionType.BAN:
        return [
            translate(
                "Put {name} back on the leaderboard?", name=_format_player_name(action, translate)
            ),
            translate("All their games count again, even those played meanwhile."),
        ]
    if action.action_type is ActionType.VOID:
        return [translate("Count this game again?"), _format_game(action, now, translate)]
    return [
        translate("Undo the start of season {n}?", n=action.season),
        translate("Its games become part of the season before it."),
    ]


def build_announcement_message(
    action: ModerationAction, admin_name: str, now: float, translate: Translator
) -> MessageBuilder:
    """Announce that `admin_name` applied `action`, or reverted it if it was active."""
    admin_name, is_undo = format_person_name(admin_name, translate), action.is_active
    if action.action_type is ActionType.BAN:
        name = _format_player_name(action, translate)
        lines = [
            translate(
                "{admin} has put {name} back on the leaderboard.", admin=admin_name, name=name
            )
            if is_undo
            else translate(
                "{admin} has taken {name} off the leaderboard.", admin=admin_name, name=name
            )
        ]
    elif action.action_type is ActionType.VOID:
        lines = [
            translate("{admin} has made this game count again:", admin=admin_name)
            if is_undo
            else translate("{admin} has voided this game:", admin=admin_name),
            _format_game(action, now, translate),
        ]
    else:
        lines = [
            translate(
                "{admin} has undone the start of season {n}.", admin=admin_name, n=action.season
            )
            if is_undo
            else translate("{admin} has started season {n}!", admin=admin_name, n=action.season)
        ]
    lines[0] = f"🛡 {lines[0]}"
    lines.append(translate("See the ratings now: /leaderboard"))
    undo_button = _build_callback(
        ModerationStep.CONFIRM_UNDO, action.action_type, action.subject_id
    ).build_button(translate("Undo this"))
    return MessageBuilder(
        translate, lines=lines, rows=[] if is_undo else [[undo_button]], should_notify=True
    )
