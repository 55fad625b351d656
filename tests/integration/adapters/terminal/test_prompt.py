import asyncio
import io
import re
import time
from contextlib import asynccontextmanager, nullcontext
from math import inf
from random import Random

import pytest

import engine
from bot.adapters.terminal import Display, ManualClock, Prompt, TerminalSession, play_demo_game
from bot.adapters.terminal.keyboard import InputLine
from bot.app import open_app
from bot.config import Config
from bot.features.tables.limits import Delays
from bot.games.card_text import format_card

pytestmark = pytest.mark.usefixtures("no_logged_errors")


@pytest.fixture(autouse=True)
def seed_deals(monkeypatch):
    rng = Random(1)
    monkeypatch.setattr("secrets.token_hex", lambda size: rng.randbytes(size).hex())


@asynccontextmanager
async def open_room():
    clock, config = ManualClock(1_800_000_000), Config(database=":memory:", turn_seconds=0)
    async with open_app(
        config, clock=clock, delays=Delays(callback_burst=inf), render_pictures=False
    ) as app:
        yield TerminalSession(
            app.dispatcher,
            app.delivery,
            app.tables,
            app.repositories.users,
            clock,
            app.wait_until_idle,
            "en",
        )


class FakeKeyboard:
    """A fake keyboard that also captures the output printed since the last input line."""

    is_interactive = True
    disable_echo = nullcontext

    def __init__(self, room):
        self.room, self.output, self.screen = room, io.StringIO(), ""
        self.lines, self.prompted = asyncio.Queue(), asyncio.Event()

    async def read_line(self):
        self.prompted.set()
        return await self.lines.get()

    async def read_screen(self):
        await asyncio.wait_for(self.prompted.wait(), 20)
        self.prompted.clear()
        self.screen = self.output.getvalue()
        self.output.seek(self.output.truncate(0))
        return self.screen

    async def type_line(self, text, typed_at=None):
        self.lines.put_nowait(InputLine(text, time.monotonic() if typed_at is None else typed_at))
        return await self.read_screen()

    @property
    def choices(self):
        matches = re.findall(r"\[(\d+)\] (.+?)(?= +\[|\n)", self.screen)
        return {label: number for number, label in matches}

    @property
    def view(self):
        (state,) = self.room.tables.by_id.values()
        return state.get_view(0)

    async def play_until(self, predicate):
        """Play the first choice, never calling or catching, until `predicate(view)` is true."""
        for _ in range(400):
            if predicate(self.view):
                return
            if self.view.result:
                await self.type_line(self.choices["Rematch"])
            else:
                await self.type_line("" if "Press Enter" in self.screen else "1")
        pytest.fail("predicate was still false after 400 inputs")


@asynccontextmanager
async def start_game(game_type, player_count=2, level="normal"):
    async with open_room() as room:
        player = FakeKeyboard(room)
        prompt = Prompt(room, player, Display(player.output))
        prompt_task = asyncio.create_task(prompt.play_game(game_type, player_count, level))
        await player.read_screen()
        yield player
        player.lines.put_nowait(InputLine("/Quit", inf))
        await prompt_task


def build_verb_predicate(verb):
    return lambda view: any(move.verb == verb for move in view.legal)


def is_leading(view):
    return not view.table and build_verb_predicate("attack")(view)


@pytest.mark.parametrize("player_count", [2, 6])
async def test_numbered_choices_play_game_and_rematch_with_one_screen_per_move(player_count):
    async with start_game("durak", player_count) as player:
        assert len(player.view.counts) == player_count
        while not player.view.result:
            assert player.screen.count("── Durak") == 1 and player.screen.endswith("\n> ")
            hidden_cards = set(next(iter(player.room.tables.by_id.values())).game.stock[:-1])
            assert not any(
                re.search(rf"\b{format_card(card)}", player.screen) for card in hidden_cards
            )
            await player.type_line("1")
        rematch = player.choices["Rematch"]
        assert '"moves"' in await player.type_line("replay")
        await player.type_line(rematch)
        assert not player.view.result


async def test_choice_number_stays_valid_after_other_commands():
    async with start_game("durak") as player:
        await player.play_until(is_leading)
        step, card = player.view.step, player.view.hand[-1]
        number, choice_numbers = player.choices[format_card(card)], list(player.choices.values())
        for command in ("rules", "/HELP", "settings"):
            await player.type_line(command)
            choice_numbers += player.choices.values()
        assert choice_numbers == [str(n) for n in range(1, len(choice_numbers) + 1)]
        await player.type_line(number)
        assert (step + 1, 0, engine.Move("attack", (card,)), 0) in player.view.log


async def test_number_typed_before_choices_is_dropped_but_command_is_not():
    async with start_game("durak") as player:
        step, typed_at = player.view.step, time.monotonic()
        await player.type_line("")
        assert (
            await player.type_line("1", typed_at=typed_at)
            == await player.type_line("", typed_at=typed_at)
            == ""
        )
        assert "How to play" in await player.type_line("rules", typed_at=typed_at)
        assert player.view.step == step


@pytest.mark.parametrize("template", ["attack {}", "/Attack@bot  {}", "{}"])
async def test_a_move_needs_neither_its_slash_nor_its_verb(template):
    async with start_game("durak") as player:
        await player.play_until(is_leading)
        step, card = player.view.step, player.view.hand[-1]
        await player.type_line(template.format(card.lower()))
        assert (step + 1, 0, engine.Move("attack", (card,)), 0) in player.view.log


async def test_invalid_input_gets_error_and_changes_nothing():
    async with start_game("durak") as player:
        initial_view = player.view
        for text in ("0", "99", "9" * 1000):
            assert "No choice has that number" in await player.type_line(text)
        for text in ("dance", "/", "-1", "[bold]x", "\x1b[A", "\ufffd"):
            assert "neither a command nor a move" in await player.type_line(text)
        assert player.view == initial_view


async def test_after_leaving_a_table_enter_offers_a_new_one():
    async with start_game("durak") as player:
        await player.type_line("leave")
        await player.type_line("")
        assert "Play DOS" in player.choices


def is_exposed_out_of_turn(view):
    return view.exposed[0] and view.player != 0


async def test_computers_do_not_catch_player_at_prompt():
    async with start_game("dos", player_count=4) as player:
        await player.play_until(is_exposed_out_of_turn)
        step = player.view.step
        for text in ("help", "rules", "ds"):
            assert "Press Enter" in await player.type_line(text)
        await player.type_line("dos")
        assert (step + 1, 0, engine.Move("dos"), 0) in player.view.log


async def test_player_who_continues_without_calling_is_caught():
    def is_caught(view):
        return any(event.move == engine.Move("catch", seat=0) for event in view.log)

    async with start_game("dos", player_count=4) as player:
        await player.play_until(is_caught)


async def test_player_gets_first_chance_to_catch_exposed_computer():
    async with start_game("dos", player_count=4, level="easy") as player:
        await player.play_until(
            lambda view: build_verb_predicate("catch")(view) and not view.exposed[0]
        )
        step = player.view.step
        await player.type_line("dos")
        catch_event = next(event for event in player.view.log if event.step == step + 1)
        assert (catch_event.seat, catch_event.move.verb) == (0, "catch")


@pytest.mark.parametrize("game_type", ["durak", "dos"])
async def test_computer_only_game_prints_every_turn_and_result(game_type):
    output = io.StringIO()
    async with open_room() as room:
        await play_demo_game(room, Display(output), game_type)
        (state,) = room.tables.by_id.values()
    text = output.getvalue()
    turns = re.findall(r"^ *(\d+)\. .*[.!]$", text, re.MULTILINE)
    assert state.game.result and state.table.deal.seed in text
    assert turns == [str(turn) for turn in range(1, state.game.turn + (game_type == "durak"))]
    assert text.count("\n") < 1000 and "[1]" not in text
