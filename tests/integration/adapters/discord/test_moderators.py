"""Discord moderators can manage a server's tables, but not its settings or leaderboard."""

import discord
import pytest

from tests.support.discord.harness import DiscordMember, open_discord_harness
from tests.support.error_messages import find_error_code

pytestmark = pytest.mark.usefixtures("no_logged_errors")


def create_member_with_permission(harness, permission):
    role = harness.guild.create_role("Role", permissions=discord.Permissions(**{permission: True}))
    member = DiscordMember(
        harness, harness.guild.add_member(harness.env.create_user("Mod"), roles=[role])
    )
    harness.members[member.user] = member
    return member


@pytest.mark.parametrize("permission", ["manage_messages", "manage_threads", "moderate_members"])
async def test_moderator_can_kick_and_stop_but_not_moderate_leaderboard(permission):
    async with open_discord_harness() as harness:
        await harness.create_lobby("Ann", "Bob")
        moderator = create_member_with_permission(harness, permission)
        await moderator.send_slash_command("kick", "Bob")
        assert [seat.name for seat in harness.state.table.seats] == ["Ann"]
        assert (
            find_error_code((await moderator.send_slash_command("moderate")).content)
            == "admins_only"
        )
        await moderator.send_slash_command("stop")
        assert not harness.app.tables.by_id


async def test_unrelated_permission_does_not_grant_moderator_rights():
    async with open_discord_harness() as harness:
        await harness.create_lobby("Ann", "Bob")
        reply = await create_member_with_permission(harness, "manage_nicknames").send_slash_command(
            "stop"
        )
        assert find_error_code(reply.content) == "not_host_or_admin"


async def test_leaderboard_autocomplete_offers_monthly_period():
    async with open_discord_harness() as harness:
        assert "durak month" in str(
            await harness.add_member("Ann").fetch_autocomplete("leaderboard")
        )
