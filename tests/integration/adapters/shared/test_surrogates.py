"""A lone surrogate in a platform's JSON is replaced on input, before anything encodes it."""

from bot.features.tables.models import Stage


async def test_a_name_with_a_lone_surrogate_is_stored_and_can_play(driver_context):
    async with driver_context as driver:
        _, player = await driver.start_game("Ann", "Bob\ud83c")
        assert driver.state.table.stage is Stage.PLAYING
        assert (
            await driver.app.repositories.users.find_person(driver.get_user(player))
        ).name == "Bob\ufffd"
