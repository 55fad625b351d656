"""Test that every screen of a full session is translated and fits a phone's width."""

import re

import pytest

from bot import i18n
from bot.app import REGISTRY
from bot.commands.callback_data import CallbackData
from bot.core.text import get_utf16_length
from bot.features.tables.views.lobby import SUBMENUS
from bot.games import GAME_DEFINITIONS
from bot.games.keyboard_layout import MAX_ROW_WIDTH, get_display_width
from bot.i18n import LANGUAGES, Translator
from tests.support.app_harness import AppHarness, get_plain_text, list_buttons, list_labels

MAX_CAPTION_LENGTH = 1024
NAMES = (
    "Anastasia Petrova",
    "محمدرضا حسین‌زاده",
    "Константин Иванов",
    "🦊" * 16,
    "李小龍" * 5,
    "Bo",
)
# Text that stays Latin in every language: commands, links, codes, card ranks and names.
ALLOWED_LATIN_PATTERN = re.compile(
    r"/join \w+|https://\S+|/[a-z]+|durakdos replay \S+|\b[0-9a-f]{12,}\b|[JQKA]\b"
    r"|Anas[\w ]*…\w*|Anastasia \w+|\bBo\b|Group|UTC|English"
    r"|9♣, 10h, Qs|r5, 🟢7, y#|durak, dos|month, all|easy, normal, hard"
)


class RecordingHarness(AppHarness):
    """An app harness that also records reply screens."""

    def __init__(self, language):
        super().__init__(language=language)
        self.replies = []

    async def await_reply(self, pending_reply):
        reply = await super().await_reply(pending_reply)
        self.replies += filter(None, (reply.screen, reply.fallback))
        return reply

    @property
    def screens(self):
        return [*self.replies, *(call.screen for call in self.sender.calls if call.screen)]

    async def apply_setting(self, text):
        await self.players[0].send_callback(str(CallbackData("set", self.table.id, text)))


async def visit_lobby_submenus(harness, definition):
    for submenu in SUBMENUS:
        await harness.apply_setting(f"page={submenu}")
        for option in definition.options if submenu == "house" else ():
            for index in reversed(range(len(option.labels))):
                await harness.apply_setting(f"rule={option.name}:{index}")
        for text in ("turn=0", "forced=1", "calls=1", "turn=60", "forced=0", "calls=0"):
            await harness.apply_setting(text)
        for index in reversed(range(len(definition.presets))):
            await harness.apply_setting(f"preset={index}")
    await harness.apply_setting("page=")


async def send_all_commands(player, *excluded_commands):
    for command in REGISTRY.menu:
        if command.name not in (
            "leave",
            "stop",
            "deal",
            "addbot",
            "pause",
            "tournament",
            *excluded_commands,
        ):
            await player.send_command(f"/{command.name}")
            await player.send_private_command(f"/{command.name} zzz")


async def play_group_game(harness, definition):
    host = harness.players[0]
    people = harness.players[: definition.player_counts[-1] - 1]
    harness.sender.unreachable.add(people[-1].user)
    await harness.create_lobby(*people[:3], game=definition.name)
    await visit_lobby_submenus(harness, definition)
    for player in people[3:]:
        await player.send_command("/join")
    await host.send_command("/addbot")
    await host.send_command("/deal")
    await send_all_commands(host)
    harness.sender.unreachable.clear()
    await people[-1].send_private_command("/start")
    await harness.apply_setting("preset=2" if definition.presets else "rule=target:1")
    await host.send_command("/deal")
    await harness.play_until(lambda state: state.game.step > 10 and harness.get_current_player())
    await host.send_command("/pause")
    await host.send_callback(str(CallbackData("resume", harness.table.id)))
    await harness.advance_time(61)
    await harness.players[-1].send_command("/join")
    await send_all_commands(harness.get_current_player() or host, "play")
    await harness.finish_game()
    await send_all_commands(host, "play")


async def play_tutorial(harness, definition):
    learner = harness.players[0]
    await learner.send_callback(str(CallbackData("learn", text=definition.name)))
    await learner.send_private_command("/hint")
    await harness.finish_game(learner.state.table.id)


async def visit_settings(harness):
    admin = harness.players[0]
    await harness.await_reply(
        harness.app.dispatcher.handle_bot_added(admin.build_request(harness.group))
    )
    for text in ("here=1", "here=0", "anywhere=1", "pictures=1", "pictures=0"):
        await admin.send_command("/settings")
        await admin.send_callback(str(CallbackData("chat", text=text)), harness.group)
    await admin.send_private_command("/start")


@pytest.fixture
def untranslated_messages(monkeypatch):
    """Collect the messages that were requested in a language with no translation for them."""
    messages, get_catalog = set(), i18n._load_catalog

    class Fallback:
        def gettext(self, message):
            messages.add(message)
            return message

        def ngettext(self, one, plural, n):
            return self.gettext(plural)

    for language in set(LANGUAGES) - {"en"}:
        monkeypatch.setattr(get_catalog(language), "_fallback", Fallback())
    return messages


def assert_buttons_fit(screen):
    for row in screen.rows:
        assert len(row) * max(get_display_width(button.label) for button in row) <= MAX_ROW_WIDTH, (
            list_labels(screen)
        )


def assert_no_english(screen):
    texts = (*get_plain_text(screen).splitlines(), *list_labels(screen))
    assert not [
        text for text in texts if re.search("[A-Za-z]", ALLOWED_LATIN_PATTERN.sub("", text))
    ]


def assert_right_to_left(screen):
    for line in (*screen.text.splitlines(), *screen.caption):
        assert line.isascii() or line.startswith("\u200f"), line
        # Names, cards and commands are isolated; nothing else may have Latin letters or digits.
        unisolated_text = line
        while (
            stripped := re.sub("\u2068[^\u2068\u2069]*\u2069", "", unisolated_text)
        ) != unisolated_text:
            unisolated_text = stripped
        assert line.isascii() or not re.search("[0-9a-z/]", unisolated_text), line


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("game_type", GAME_DEFINITIONS)
async def test_every_screen_is_translated_and_fits_phone_width(
    game_type, language, untranslated_messages, no_logged_errors
):
    async with RecordingHarness(language) as harness:
        for person in NAMES:
            harness.add_player(person, admin=True)
        await visit_settings(harness)
        await play_tutorial(harness, GAME_DEFINITIONS[game_type])
        await play_group_game(harness, GAME_DEFINITIONS[game_type])
        await harness.players[0].send_callback(str(CallbackData("forget", text="yes")))

    translate, shown_labels = (
        Translator(language),
        {b.label for screen in harness.screens for b in list_buttons(screen)},
    )
    assert shown_labels >= set(
        map(translate, ("Deal anyway", "Resume", "Rematch", "This month", "Cancel"))
    )
    assert not untranslated_messages
    for screen in set(harness.screens):
        assert_buttons_fit(screen)
        assert (
            not screen.picture
            or get_utf16_length("\n".join((screen.title, *screen.get_lines(True))))
            <= MAX_CAPTION_LENGTH
        )
        if language != "en":
            assert_no_english(screen)
        if translate.is_rtl:
            assert_right_to_left(screen)


def test_untranslated_message_is_detected(untranslated_messages):
    Translator("ru")("Never marked")
    assert untranslated_messages == {"Never marked"}


@pytest.mark.parametrize("language", LANGUAGES)
async def test_choices_too_long_for_a_button_are_numbered_in_the_text(
    language, no_logged_errors, stack_deck
):
    stack_deck("R4 R4 G4 G4 R6 R6 B3 B3 B7 B7 Y1 Y1 Y5 Y5 R10 B10")
    async with AppHarness(language=language) as harness:
        await harness.start_game(harness.add_player("Ann"), harness.add_player("Bob"), game="dos")
        player = harness.get_current_player()
        prompt = (await player.send_command("/match 4+R6 on R10, B3+B7 on B10")).screen
        one, two = map(Translator(language).format_number, (1, 2))
        assert list_labels(prompt) == [one, two] and f"{two}) 🔴6+🟢4" in get_plain_text(prompt)
        await player.click_button(two, prompt)
        assert player.view.hand == ("R4", "Y1", "Y5")
