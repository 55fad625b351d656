"""Applies each change of a chat or a person to every tournament that it affects."""

from bot.core import events
from bot.features.tournaments import operations
from bot.features.tournaments.cache import TournamentCache


class TournamentEventHandlers:
    def __init__(self, tournaments: TournamentCache) -> None:
        self._tournaments = tournaments

    def subscribe(self, bus: events.EventBus) -> None:
        bus.subscribe(events.ChatMigrated, self._migrate_tournaments)
        bus.subscribe(events.ChatLost, self._stop_tournaments)
        bus.subscribe(events.ChatSettingChanged, self._apply_settings)
        bus.subscribe(events.MemberLeft, self._remove_member)
        bus.subscribe(events.PersonUpdated, self._update_person)
        bus.subscribe(events.ErasureRequested, self._erase_person)

    async def _migrate_tournaments(self, event: events.ChatMigrated) -> None:
        affected = [
            tournament
            for group_id in (event.old_id, event.new_id)
            for tournament in self._tournaments.list_in_group(event.platform, group_id)
        ]
        await self._tournaments.apply_to_each(
            affected, operations.migrate_chat, event.new_id, event.chat_id
        )

    async def _stop_tournaments(self, event: events.ChatLost) -> None:
        affected = [
            tournament
            for tournament in self._tournaments.list_in_group(event.platform, event.group_id)
            if tournament.location.channel
            and event.channel_id in (None, tournament.location.channel.channel_id)
        ]
        await self._tournaments.apply_to_each(affected, operations.stop_tournament)

    async def _apply_settings(self, event: events.ChatSettingChanged) -> None:
        tournaments = self._tournaments.by_id.values()
        affected = [
            tournament for tournament in tournaments if tournament.location.chat_id == event.chat.id
        ]
        await self._tournaments.apply_to_each(affected, operations.apply_chat_settings, event.chat)

    async def _remove_member(self, event: events.MemberLeft) -> None:
        affected = self._tournaments.list_in_group(event.platform, event.group_id)
        await self._tournaments.apply_to_each(affected, operations.handle_member_left, event.user)

    async def _update_person(self, event: events.PersonUpdated) -> None:
        affected = self._tournaments.list_for_user(event.person.user)
        await self._tournaments.apply_to_each(affected, operations.update_person, event.person)

    async def _erase_person(self, event: events.ErasureRequested) -> None:
        affected = self._tournaments.list_for_user(event.person.user)
        await self._tournaments.apply_to_each(affected, operations.erase_entrant, event.person.user)
