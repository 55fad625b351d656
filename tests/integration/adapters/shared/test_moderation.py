"""Leaderboard moderation and player statistics through each platform's client library."""


async def test_admin_publicly_excludes_and_restores_leaderboard_player(driver_context):
    async with driver_context as driver:
        ann, bob = await driver.start_game("Ann", "Bob")
        admin = driver.add_person("Mod", admin=True)
        await driver.finish_game()

        async def count_rated_players():
            chat = await driver.app.repositories.users.get_or_create_chat(driver.channel)
            return len(
                (await driver.app.repositories.ratings.get_leaderboard(chat.id, "durak")).rows
            )

        await driver.send_command_with_mention(ann, "/stats", bob)
        assert "📊 Bob" in driver.public_texts[-1] and "Against Ann" in driver.public_texts[-1]
        assert "📊 Bob" in await driver.send_command(ann, "/stats @bob")
        await driver.send_command(admin, "/moderate @bob")
        assert await count_rated_players() == 2
        await driver.click_button(admin, "Yes")
        assert (
            "Mod has taken Bob off" in driver.public_texts[-1] and await count_rated_players() == 0
        )
        await driver.advance_time(60)
        await driver.click_button(admin, "Undo this")
        await driver.click_button(admin, "Yes")
        assert (
            "Mod has put Bob back" in driver.public_texts[-1] and await count_rated_players() == 2
        )
        assert any("Mod has taken Bob off" in text for text in driver.public_texts)
