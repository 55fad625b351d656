"""The fake Telegram server rejects the same requests as the real one."""

import pytest
from telegram import InlineKeyboardButton, InlineKeyboardMarkup
from telegram.error import BadRequest, RetryAfter

from bot.adapters.telegram import transport


@pytest.fixture
async def bot(telegram_config):
    async with transport.open_bot(telegram_config) as bot:
        yield bot


def build_reply_markup(*buttons):
    return {"reply_markup": InlineKeyboardMarkup([buttons])}


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": "<b>x", "parse_mode": "HTML"},
        {"text": "a < b", "parse_mode": "HTML"},
        {"text": "x" * 4097},
        {"text": "x", "api_kwargs": {"no_such_field": 1}},
        {"text": "x", **build_reply_markup(InlineKeyboardButton("x", callback_data="é" * 33))},
        {
            "text": "x",
            **build_reply_markup(InlineKeyboardButton("x", "https://a.b", api_kwargs={"grey": 1})),
        },
        {"text": "x", **build_reply_markup(*[InlineKeyboardButton("x", callback_data="x")] * 9)},
    ],
)
async def test_malformed_request_is_rejected_and_recorded(telegram, bot, arguments):
    with pytest.raises(BadRequest):
        await bot.send_message(telegram.create_user("Ann").id, **arguments)
    assert telegram.malformed_requests.pop()


async def test_group_is_limited_to_one_message_per_second_and_twenty_per_minute(
    telegram, bot, clock
):
    group = telegram.create_group("Friends")
    for _ in range(20):
        await bot.send_message(group.id, "x")
        with pytest.raises(RetryAfter):
            await bot.send_message(group.id, "x")
        clock.time += 1
    with pytest.raises(RetryAfter, match="40"):
        await bot.send_message(group.id, "x")


async def test_plain_mention_or_url_counts_as_link(telegram, bot):
    ann = telegram.create_user("Ann")
    await bot.send_message(ann.id, "@everyone see example.com", parse_mode="HTML")
    assert ann.last_message.links == ("@everyone", "example.com")
