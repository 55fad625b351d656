"""/moderate: an admin bans a player from the leaderboard, voids a game or starts a season."""

from bot.commands import replies
from bot.commands.context import Context
from bot.commands.message_builder import MessageBuilder
from bot.commands.request import Reply
from bot.core.errors import CommandError
from bot.features.moderation import views as screens
from bot.features.moderation.repository import ModerationRepository
from bot.features.moderation.views import PAGE_SIZE, ModerationStep
from bot.features.ratings.models import ActionType, ModerationAction
from bot.features.ratings.repository import RatingRepository
from bot.features.users import identity
from bot.features.users.name_matching import resolve_player

_MAX_NUMBER_DIGITS = 15


async def handle_moderate(ctx: Context, text: str) -> Reply:
    if not ctx.channel or not await ctx.request.is_admin():
        raise CommandError("admins_only")
    chat_id = (await identity.ensure_chat(ctx)).id
    if ctx.is_callback and text:
        return await _handle_callback(ctx, chat_id, text)
    if text or ctx.request.replied_to_user:
        action = await _require_action(
            ctx, chat_id, ActionType.BAN, (await resolve_player(ctx, text)).id
        )
        return _confirm_action(ctx, action)
    return replies.build_ephemeral_or_public(ctx, screens.build_menu_message, edit_source=True)


async def _handle_callback(ctx: Context, chat_id: int, text: str) -> Reply:
    step, action_type, number = _parse_callback(text)
    if step is ModerationStep.LIST:
        return await _list_actions(ctx, chat_id, action_type, max(1, number))
    if action_type is None:
        raise CommandError("stale")
    action = await _require_action(ctx, chat_id, action_type, number)
    if step is ModerationStep.CONFIRM:
        return _confirm_action(ctx, action)
    if action.is_active == (step is ModerationStep.APPLY):
        raise CommandError("ruled_already")
    if step is ModerationStep.CONFIRM_UNDO:
        return _confirm_action(ctx, action, edit_in_place=False)  # keep the announcement
    return await _toggle_action(ctx, chat_id, action)


def _parse_callback(text: str) -> tuple[ModerationStep, ActionType | None, int]:
    try:
        step, action_type, number = text.split(":")
        if number.isdecimal() and len(number) <= _MAX_NUMBER_DIGITS:
            return (
                ModerationStep(step),
                ActionType(action_type) if action_type else None,
                int(number),
            )
    except ValueError:
        pass
    raise CommandError("stale")


async def _require_action(
    ctx: Context, chat_id: int, action_type: ActionType, subject_id: int
) -> ModerationAction:
    if action := await ctx.services[ModerationRepository].find_action(
        chat_id, action_type, subject_id
    ):
        return action
    raise CommandError("stale")


async def _list_actions(
    ctx: Context, chat_id: int, action_type: ActionType | None, page: int
) -> Reply:
    if action_type is ActionType.SEASON:
        for action in await ctx.services[ModerationRepository].list_actions(
            chat_id, action_type, 0, 1
        ):
            return _confirm_action(ctx, action)
        raise CommandError("empty_season")
    actions, now = (
        await ctx.services[ModerationRepository].list_actions(
            chat_id, action_type, (page - 1) * PAGE_SIZE, PAGE_SIZE + 1
        ),
        _get_time(ctx),
    )
    return replies.build_ephemeral_or_public(
        ctx,
        lambda translate: screens.build_list_message(action_type, actions, page, now, translate),
        edit_source=True,
    )


def _confirm_action(ctx: Context, action: ModerationAction, edit_in_place: bool = True) -> Reply:
    return replies.build_ephemeral_or_public(
        ctx,
        lambda translate: screens.build_confirmation_message(action, _get_time(ctx), translate),
        edit_in_place,
    )


async def _toggle_action(ctx: Context, chat_id: int, action: ModerationAction) -> Reply:
    """Apply `action`, or revert it if it is active, and announce that in a new group message."""
    assert ctx.channel
    if not ctx.request.can_post:
        raise CommandError("cannot_post")
    admin, repository, now = (
        await identity.ensure_person(ctx),
        ctx.services[RatingRepository],
        _get_time(ctx),
    )
    pending_update = (
        repository.revert_action(chat_id, action)
        if action.is_active
        else repository.apply_action(chat_id, action, admin.id, now)
    )
    if not await pending_update:
        raise CommandError("ruled_already")
    announcement = screens.build_announcement_message(
        action, ctx.nickname or admin.name, now, ctx.translate_public
    )
    if not await ctx.services.delivery.send_reply(announcement.build_public(ctx.channel)):
        return replies.build_public(ctx, announcement, edit_source=True)
    return replies.build_ephemeral_or_public(
        ctx,
        lambda translate: MessageBuilder(translate, lines=[translate("Done.")]),
        edit_source=True,
    )


def _get_time(ctx: Context) -> float:
    return ctx.services.clock.now()
