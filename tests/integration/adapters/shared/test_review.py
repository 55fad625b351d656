"""A review replaces its progress message and is visible only to the requester."""

# ruff: noqa: F811

import pytest

from tests.support.discord.harness import list_labels
from tests.support.platform_driver import TelegramDriver
from tests.support.polling import wait_until
from tests.support.reviews import (
    blunder_deal,  # noqa: F401
    find_last_mistake,
    no_advice,  # noqa: F401
    play_recorded_moves,
    review_gate,  # noqa: F401
)


def list_private_messages(driver, person):
    """Return each message that only `person` can see, paired with its button labels."""
    if isinstance(driver, TelegramDriver):
        return [(message, [b.label for b in message.buttons]) for message in person.messages]
    received = (message for message in person.dm_messages if message.author_id != person.actor.id)
    return [(message, list_labels(message)) for message in (*received, *person.ephemeral_messages)]


async def wait_for_review(driver, person):
    def find_review():
        messages = list_private_messages(driver, person)
        return next((message for message, labels in messages if "Try again" in labels), None)

    return await wait_until(find_review)


async def request_review(driver, person, request_method):
    if request_method == "tapped":
        await driver.click_button(person, "🎓 Review")
    elif request_method == "typed":
        await driver.send_command(person, "/review")
    elif isinstance(driver, TelegramDriver):
        await person.send_command("review")
    else:
        await person.actor.send_dm("review")


@pytest.mark.parametrize("request_method", ["typed", "tapped", "written in private"])
async def test_review_is_one_private_message_with_retry_button(
    driver_context, request_method, review_gate, blunder_deal
):
    async with driver_context as driver:
        ann, _ = await driver.start_game("Ann", "Bob")
        await play_recorded_moves(driver.app, driver.state.table.id)
        await driver.advance_time(5)
        await driver.send_private_command(ann, "/stats")
        public_texts, message_count = driver.public_texts, len(list_private_messages(driver, ann))
        await request_review(driver, ann, request_method)
        message = await wait_for_review(driver, ann)
        assert len(list_private_messages(driver, ann)) == message_count + 1
        await ann.click_button(message, "Try again")
        assert (
            driver.app.tables.list_for_user(driver.get_user(ann))[-1].get_view(0)
            == find_last_mistake(0).view
        )
        assert driver.public_texts == public_texts


@pytest.mark.parametrize("driver_context", ["telegram"], indirect=True)  # simcord would block.
async def test_refreshing_review_progress_posts_no_extra_message(
    driver_context, review_gate, blunder_deal
):
    async with driver_context as driver:
        ann, _ = await driver.start_game("Ann", "Bob")
        await play_recorded_moves(driver.app, driver.state.table.id)
        await driver.advance_time(5)
        review_gate.clear()
        message_count = len(list_private_messages(driver, ann))
        await request_review(driver, ann, "typed")
        for _ in range(3):
            assert not (await ann.click_button(ann.last_message, "🔄")).text
        review_gate.set()
        await wait_for_review(driver, ann)
        assert len(list_private_messages(driver, ann)) == message_count + 1
