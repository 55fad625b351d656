"""Applies each change of a chat or a person to every table that it affects."""

from collections.abc import Iterable

from bot.core import Channel, User, events
from bot.features.tables.cache import TableCache
from bot.features.tables.operations import closing, lobby, seating, settings
from bot.features.users.repository import UserRepository


class TableEventHandlers:
    def __init__(self, tables: TableCache, users: UserRepository) -> None:
        self._tables, self._users = tables, users

    def subscribe(self, bus: events.EventBus) -> None:
        bus.subscribe(events.ChatMigrated, self._migrate_tables)
        bus.subscribe(events.ChatLost, self._close_tables)
        bus.subscribe(events.ChatSettingChanged, self._apply_setting)
        bus.subscribe(events.MemberLeft, self._remove_member)
        bus.subscribe(events.PersonUpdated, self._update_person)
        bus.subscribe(events.NicknameSeen, self._update_nickname)
        bus.subscribe(events.ErasureRequested, self._erase_person)

    async def _migrate_tables(self, event: events.ChatMigrated) -> None:
        tables, platform, old_id, new_id = self._tables, event.platform, event.old_id, event.new_id
        await tables.apply_to_each(
            tables.list_in_group(platform, old_id), lobby.set_group_id, new_id
        )
        states = tables.list_in_group(platform, new_id)
        if unmerged := [state for state in states if state.table.location.chat_id != event.chat_id]:
            await tables.apply_to_each(unmerged, lobby.move_to_chat, event.chat_id)
            await self._users.migrate_chat(platform, old_id, new_id)  # covers games that just ended

    async def _close_tables(self, event: events.ChatLost) -> None:
        if event.channel_id is None:
            states = self._tables.list_in_group(event.platform, event.group_id)
        else:
            states = self._tables.list_in_channel(
                Channel(event.platform, event.group_id, event.channel_id)
            )
        await self._tables.apply_to_each(states, closing.close_for_lost_chat, event.removed_by)

    async def _apply_setting(self, event: events.ChatSettingChanged) -> None:
        apply, states = self._tables.apply_to_each, self._tables.list_in_chat(event.chat.id)
        if event.name == "language":
            await apply(states, settings.apply_chat_language, event.chat.language)
        elif event.name in ("pictures", "anywhere", "here", "threads"):
            await apply(states, settings.apply_chat_text_only, event.chat.text_only)
        else:
            await apply(
                states, settings.apply_chat_turn_setting, event.admin, event.name, event.value
            )

    async def _remove_member(self, event: events.MemberLeft) -> None:
        states = self._tables.list_in_group(event.platform, event.group_id)
        await self._tables.apply_to_each(states, seating.leave_chat, event.user, event.removed_by)

    async def _update_person(self, event: events.PersonUpdated) -> None:
        states = self._tables.list_for_user(event.person.user)
        await self._tables.apply_to_each(states, seating.update_person, event.person)

    async def _update_nickname(self, event: events.NicknameSeen) -> None:
        outdated = [
            state
            for state in self._tables.list_for_user(event.user)
            if state.table.location.chat_id == event.chat_id
            and any(
                seat.user == event.user and seat.nickname != event.nickname
                for seat in state.table.seats_and_waitlist
            )
        ]
        await self._tables.apply_to_each(outdated, seating.set_nickname, event.user, event.nickname)

    async def _erase_person(self, event: events.ErasureRequested) -> None:
        user = event.person.user
        # The search is repeated after each commit, since a rematch may have opened meanwhile.
        while table_id := next(iter(self._find_tables_naming(user)), None):
            await self._tables.apply_even_if_closed(table_id, seating.erase_user, user)

    def _find_tables_naming(self, user: User) -> Iterable[str]:
        for table_id, state in self._tables.by_id.items():
            seats = state.table.seats_and_waitlist + state.table.enrollment.removed_seats
            if any(seat.belongs_to(user) for seat in seats):
                yield table_id
