"""Test /moderate, leaderboard seasons, and /stats for another player."""

from dataclasses import replace

import pytest

from bot.commands.callback_data import CallbackData
from bot.core import Channel
from bot.core.text import get_utf16_length
from bot.features.tables.repository import TableChange
from bot.i18n import LANGUAGES, Translator
from tests.integration.i18n.test_screens import (
    MAX_CAPTION_LENGTH,
    NAMES,
    assert_buttons_fit,
    assert_no_english,
    assert_right_to_left,
)
from tests.support.app_harness import (
    AppHarness,
    get_plain_text,
    get_reply_text,
    is_error_reply,
    list_buttons,
    list_labels,
)
from tests.support.store_factory import StoreFactory, build_deal


async def record_game(harness, *players, channel=None, game_type="durak", epaulettes=0):
    """Commit a rated game that `players` finish in the given order, without playing it."""
    factory, repositories = StoreFactory(), harness.app.repositories
    factory.channel = channel or harness.group
    factory.chat_id = (await repositories.users.get_or_create_chat(factory.channel)).id
    for player in players:
        await player.send_callback(
            str(CallbackData("mine", text="pictures=1")), username=player.name.lower()
        )
    people = [await repositories.users.find_person(player.user) for player in players]
    table = factory.build_table(*people, game_type=game_type, moved_at=harness.clock.now())
    last_change = factory.build_final_change(table)
    first, *rest = last_change.finishes
    last_change = replace(last_change, finishes=(replace(first, epaulettes=epaulettes), *rest))
    await repositories.tables.commit_changes(
        TableChange(table, build_deal(len(people))), last_change
    )
    await repositories.tables.delete_table(table.id)


async def navigate_moderate_menu(admin, *steps, **options):
    """Send /moderate as `admin`, click each label in `steps`, and return the last reply."""
    reply = await admin.send_command("/moderate", **options)
    for label in steps:
        reply = await admin.click_button(
            label, reply.screen, channel=admin.harness.group, **options
        )
    return reply


async def fetch_ranking(player, arguments=""):
    picture = (await player.send_command(f"/leaderboard {arguments}")).screen.picture
    return [row.name for row in picture.rows] if picture else []


@pytest.fixture
def moderator(harness):
    return harness.add_player("Mod", admin=True)


@pytest.mark.parametrize(
    ("steps", "expected_ranking"),
    [(("Take a player", "1"), ["Ann", "Bob"]), (("Void", "1"), []), (("season",), [])],
    ids=["bar", "void", "season"],
)
async def test_each_action_is_confirmed_attributed_and_reversible(
    harness, ann, bob, cat, moderator, steps, expected_ranking
):
    await record_game(harness, cat, ann, bob)
    prompt = (await navigate_moderate_menu(moderator, *steps)).screen
    await moderator.click_button("Cancel", prompt)
    assert await fetch_ranking(ann) == ["Cat", "Ann", "Bob"] and not harness.sender.calls
    assert (await cat.click_button("Yes", prompt)).error_code == "admins_only"
    await harness.restart()
    assert (await moderator.click_button("Yes", prompt)).edit_source
    assert (await moderator.click_button("Yes", prompt)).error_code == "ruled_already"
    [(_, announcement)] = harness.sender.list_messages(harness.group)
    assert (
        "Mod" in get_plain_text(announcement)
        and announcement.should_notify
        and await fetch_ranking(ann) == expected_ranking
    )
    assert "Mod" in get_reply_text(await navigate_moderate_menu(moderator, "Undo"))

    await harness.restart()
    assert (await cat.click_button("Undo", announcement)).error_code == "admins_only"
    other_admin = harness.add_player("Other", admin=True)
    confirmation = await other_admin.click_button("Undo", announcement)
    assert not confirmation.edit_source and await fetch_ranking(ann) == expected_ranking
    await other_admin.click_button("Yes", confirmation.screen)
    assert "Other" in get_plain_text(harness.board) and await fetch_ranking(ann) == [
        "Cat",
        "Ann",
        "Bob",
    ]
    assert (await moderator.click_button("Undo", announcement)).error_code == "ruled_already"


async def test_only_an_admin_in_the_group_may_moderate(harness, ann, moderator):
    assert (await ann.send_command("/moderate", is_moderator=True)).error_code == "admins_only"
    assert (await moderator.send_private_command("/moderate")).error_code == "admins_only"
    assert not (await moderator.send_command("/moderate", is_anonymous=True)).error_code
    assert (await navigate_moderate_menu(moderator, "season")).error_code == "empty_season"


async def test_ruling_is_rejected_without_post_permission(harness, ann, bob, moderator):
    await record_game(harness, ann, bob)
    assert (
        await navigate_moderate_menu(moderator, "Void", "1", "Yes", can_post=False)
    ).error_code == "cannot_post"
    assert await fetch_ranking(ann) == ["Ann", "Bob"]
    harness.sender.unreachable.add(harness.group)
    assert "Mod" in get_reply_text(await navigate_moderate_menu(moderator, "Void", "1", "Yes"))


async def test_callback_from_other_chat_or_malformed_is_stale(harness, ann, bob, moderator):
    await record_game(harness, ann, bob)
    for steps in (("Take a player", "1"), ("Void", "1"), ("season",)):
        prompt = (await navigate_moderate_menu(moderator, *steps)).screen
        assert (
            await moderator.click_button("Yes", prompt, channel=Channel("chat", "-2"))
        ).error_code == "stale"
    for text in ("make", "make::1", "make:bar:-1", "make:all:1", "make:void:" + "9" * 30):
        assert (
            await moderator.send_callback(str(CallbackData("moderate", text=text)), harness.group)
        ).error_code == "stale"
    assert await fetch_ranking(ann) == ["Ann", "Bob"]


async def test_old_game_is_reachable_through_pagination(harness, ann, bob, cat, moderator):
    await record_game(harness, cat, ann)
    for _ in range(8):
        await record_game(harness, ann, bob)
    await harness.advance_time(3 * 86400)
    assert "3 days ago · Cat and Ann" in get_reply_text(
        await navigate_moderate_menu(moderator, "Void", "›", "9")
    )


async def test_player_is_barred_by_name_or_reply_and_sees_reason(harness, ann, bob, moderator):
    await record_game(harness, bob, ann)
    assert "Bob" in get_reply_text(
        await moderator.send_command("/moderate", replied_to_user=bob.user)
    )
    await moderator.click_button("Yes", (await moderator.send_command("/moderate @BOB")).screen)
    assert "An admin" in get_reply_text(await bob.send_command("/leaderboard"))
    assert "An admin" in get_reply_text(await ann.send_command("/stats bob"))
    await moderator.click_button("Yes", (await moderator.send_command("/moderate bob")).screen)
    assert await fetch_ranking(ann) == ["Bob", "Ann"]


async def test_season_is_selectable_by_text_button_and_autocomplete(harness, ann, bob, moderator):
    winners = [harness.add_player(f"Winner{n}") for n in range(1, 6)]
    for winner in winners:
        if winner is not winners[0]:
            await navigate_moderate_menu(moderator, "season", "Yes")
        await record_game(harness, winner, bob)
    assert (
        await fetch_ranking(ann) == ["Winner5", "Bob"] and len(await fetch_ranking(ann, "all")) == 6
    )
    assert await fetch_ranking(ann, "сезон ۲ durak") == ["Winner2", "Bob"]
    assert is_error_reply(await ann.send_command("/leaderboard season 6"), "unknown_choice", "1–5")
    reply = await ann.send_command("/leaderboard")
    for season in (3, 2, 1):
        reply = await ann.click_button(f"Season {season}", reply.screen)
        assert f"Winner{season}" in get_reply_text(reply)
    completions = await harness.app.dispatcher.list_completions(
        ann.build_request(harness.group), "leaderboard", "season 4"
    )
    assert [text for _, text in completions] == ["durak season 4", "dos season 4"]


async def test_autocomplete_offers_month_for_empty_input(harness, ann):
    completions = await harness.app.dispatcher.list_completions(
        ann.build_request(harness.group), "leaderboard", ""
    )
    assert ("Durak: this month", "durak month") in completions
    for label, text in completions:
        assert label in (await ann.send_command(f"/leaderboard {text}")).screen.title


async def test_other_player_stats_include_only_current_group(harness, ann, bob, cat):
    await record_game(harness, bob, ann, epaulettes=2)
    await record_game(harness, cat, bob, channel=Channel("chat", "-2"))
    own_stats = (await bob.send_command("/stats")).screen
    assert own_stats.picture.curves[0].ratings == (1500, 1531) and "Cat" not in get_plain_text(
        own_stats
    )
    assert "Pogony" in get_plain_text(own_stats) and "Pogony" not in get_reply_text(
        await ann.send_command("/stats")
    )
    cases = [
        ("@Bob", {}),
        ("«BOB»!", {}),
        ("", {"replied_to_user": bob.user}),
        ("x", {"mentioned_user": bob.user}),
    ]
    for text, options in cases:
        assert (await ann.send_command(f"/stats {text}", **options)).screen == own_stats
    for text, options in (("@cat", {}), ("Cat", {}), ("", {"replied_to_user": cat.user})):
        reply = await ann.send_command(f"/stats {text}", **options)
        assert reply.error_code == "unknown_player" and "Cat" not in get_reply_text(reply)
    assert (await ann.send_private_command("/stats @bob")).error_code == "stats_in_group"


async def test_stats_with_own_name_or_game_name_shows_own_stats(ann):
    for text in ("Ann", "durak"):
        assert "Ann" in (await ann.send_command(f"/stats {text}")).screen.title
        assert "Ann" in (await ann.send_private_command(f"/stats {text}")).screen.title


async def test_ambiguous_player_name_is_rejected(harness, ann, bob):
    other_bob = harness.add_player("Bob")
    await record_game(harness, bob, other_bob)
    assert (await ann.send_command("/stats Bob")).error_code == "several_players"
    assert "0 wins" in get_reply_text(
        await ann.send_command("/stats", replied_to_user=other_bob.user)
    )


async def test_stats_show_peak_rating_as_text_without_pictures(harness, ann, bob, moderator):
    await record_game(harness, ann, bob)
    await record_game(harness, bob, ann)
    await moderator.send_callback(str(CallbackData("chat", text="pictures=0")), harness.group)
    reply = await ann.send_command("/stats")
    assert (
        not reply.screen.picture
        and "1531" in get_reply_text(reply)
        and "?" not in get_reply_text(reply)
    )


@pytest.mark.parametrize("language", LANGUAGES)
async def test_every_screen_is_in_one_language_and_fits_a_phone(language):
    async with AppHarness(language=language) as harness:
        players = [harness.add_player(name, admin=True) for name in NAMES]
        admin, translate, screens = players[0], Translator(language), []

        async def tap_button(screen, index):
            screens.append(
                (await admin.send_callback(list_buttons(screen)[index].data, harness.group)).screen
            )
            return screens[-1]

        for _ in range(9):
            await record_game(harness, *players, epaulettes=1)
        menu = (await admin.send_command("/moderate")).screen
        await tap_button(await tap_button(menu, 2), 0)
        for game_type in ("durak", "dos"):
            await record_game(harness, *players, game_type=game_type)
            await record_game(harness, *reversed(players), game_type=game_type)
        await harness.advance_time(7200)
        for line in ("/stats", "/leaderboard", "/leaderboard season 1"):
            screens.append((await admin.send_command(line)).screen)
        for action_index in (0, 1, 3, 3, 3):
            prompt = await tap_button(await tap_button(menu, action_index), 0)
            assert list_labels(prompt) == [translate("Yes"), translate("Cancel")]
            await tap_button(prompt, 0)
        announcements = [call.screen for call in harness.sender.calls]
    assert len(announcements) == 6
    for screen in (menu, *screens, *announcements):
        assert_buttons_fit(screen)
        assert not screen.picture or get_utf16_length(screen.text) <= MAX_CAPTION_LENGTH, (
            screen.text
        )
        if language != "en":
            assert_no_english(screen)
        if translate.is_rtl:
            assert_right_to_left(screen)


async def test_erased_barred_player_returns_as_new_and_old_games_stay_excluded(
    harness, ann, bob, cat, moderator
):
    await record_game(harness, cat, ann, bob)
    await navigate_moderate_menu(moderator, "Take a player", "1", "Yes")
    expected_rows = (await ann.send_command("/leaderboard")).screen.picture.rows
    await cat.send_callback(str(CallbackData("forget", text="yes")))
    await harness.app.repositories.ratings.rebuild_ratings()
    assert (await ann.send_command("/leaderboard")).screen.picture.rows == expected_rows
    assert "Cat" not in get_reply_text(await navigate_moderate_menu(moderator, "Undo"))
    await record_game(harness, cat, ann)
    assert "Cat" in await fetch_ranking(ann)
    await navigate_moderate_menu(
        moderator, "Take a player", str((await fetch_ranking(ann)).index("Cat") + 1), "Yes"
    )
    assert (await ann.send_command("/leaderboard")).screen.picture.rows == expected_rows
