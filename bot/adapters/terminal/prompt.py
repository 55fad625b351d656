"""The terminal's input loop: print the table, read a line, run the computers' moves.

The table's clock advances only between an input line and the next prompt. Output therefore never
interrupts typing, and a number always selects the button that it was printed beside.
"""

import asyncio
import time
from dataclasses import replace

from bot.adapters.terminal.display import Display, list_choices
from bot.adapters.terminal.keyboard import InputLine, InputReader
from bot.adapters.terminal.race import RaceTracker
from bot.adapters.terminal.session import PLATFORM, TerminalSession
from bot.commands import Reply, Request
from bot.core import Button, Screen, User
from bot.features.tables.state import TableState
from bot.games.lexer import normalize_text
from bot.i18n import Translator

PLAYER = User(PLATFORM, "player")
# Timers due within this much table time run automatically. Later ones are waiting for the player.
_LOOKAHEAD_SECONDS = 5.0
_STEP_SECONDS = 0.6  # how long each computer move is shown, in real time
_SPECTATOR_STEP_SECONDS = 0.15  # used after the player has finished
_QUIT_COMMANDS = {"quit", "exit", "выход", "выйти", "خروج"}
_COMMAND_ALIASES = {"?": "help", "h": "help"}
_MAX_ECHO_LENGTH = 80


class Prompt:
    def __init__(self, session: TerminalSession, reader: InputReader, display: Display) -> None:
        self._session, self._reader, self._display = session, reader, display
        self._sender, self._race = session.attach_sender(), RaceTracker(PLAYER)
        self._translate = Translator(session.language)
        self._request = Request(
            user=PLAYER, name=self._translate("Player"), channel=None, locale=session.language
        )
        self._hand: tuple[str, Screen] | None = None  # the last printed table message
        self._choices: list[tuple[str, Button]] = []  # (message reference, button)
        self._printed_at = 0.0  # when the latest screen was printed

    async def play_game(self, game_type: str, player_count: int, level: str) -> None:
        """Start a game against computers, and handle input until a quit command or EOF."""
        # Translators: in the terminal, where buttons are numbered choices.
        advice = self._translate(
            "Type a choice's number, a card, or a command: {commands}",
            commands="hint, rules, help, quit",
        )
        self._display.print_line(advice, "dim")
        for name, text in [
            ("play", game_type),
            *[("addbot", level)] * (player_count - 1),
            ("deal", ""),
        ]:
            reply = await self._session.dispatcher.handle_command(self._request, name, text)
            await self._session.wait_until_idle()
        while True:
            await self._run_computer_moves()
            self._print_updates(reply)
            line = await self._read_input()
            if line is None or normalize_text(line.text).lstrip("/") in _QUIT_COMMANDS:
                return
            reply = await self._handle_input(normalize_text(line.text), line.text)
            with self._display.open_live_view() as show_screen:
                while reply.next_reply and reply.screen:
                    if self._display.can_redraw:
                        show_screen(reply.screen)
                    reply = await reply.next_reply()

    @property
    def _state(self) -> TableState | None:
        return next(reversed(self._session.tables.list_for_user(PLAYER)), None)

    # Advancing the clock

    def _get_next_event_time(self) -> float | None:
        """Return when the next automatic event is due, or None if play waits for the player."""
        clock = self._session.clock
        due_at = min(clock.next_due_at, self._race.get_next_window_time(self._state, clock.now()))
        return due_at if due_at <= clock.now() + _LOOKAHEAD_SECONDS else None

    async def _run_computer_moves(self) -> None:
        session, last_screen = self._session, None
        is_animated = self._reader.is_interactive and self._display.can_redraw
        with self._reader.disable_echo(), self._display.open_live_view() as show_screen:
            await session.wait_until_idle()
            while not self._race.should_pause(self._state, session.clock.now()):
                if (due_at := self._get_next_event_time()) is None:
                    break
                newest = next(reversed(self._sender.pending_screens.values()), None)
                if is_animated and newest and newest != last_screen:
                    show_screen(last_screen := newest)
                    await asyncio.sleep(
                        _SPECTATOR_STEP_SECONDS if self._has_player_finished() else _STEP_SECONDS
                    )
                session.clock.advance_to(due_at)
                await session.wait_until_idle()

    def _has_player_finished(self) -> bool:
        state = self._state
        if not (state and state.game):
            return False
        return bool(
            state.definition.turn_rules.get_finish_position(
                state.get_view(None), state.require_seat_index(PLAYER)
            )
        )

    # Output

    def _print_updates(self, reply: Reply) -> None:
        if (state := self._state) and (
            seat_index := state.table.find_seat_index(PLAYER)
        ) is not None:
            self._translate = Translator(
                state.table.get_seat_language(state.table.seats[seat_index])
            )
        for message_ref, screen in self._sender.pop_screens():
            self._print_table(message_ref, screen)
        if reply.screen:
            self._print_screen(self._sender.allocate_message_ref(), reply.screen)
        if self._get_next_event_time() is not None:
            self._display.print_line(self._translate("Press Enter to let play go on."), "yellow")

    def _print_table(self, message_ref: str, screen: Screen) -> None:
        self._hand, self._choices = (message_ref, screen), []
        self._print_screen(message_ref, screen)

    def _print_screen(self, message_ref: str, screen: Screen) -> None:
        """Print `screen`, continuing the numbering of earlier choices, which may be visible."""
        self._display.print_screen(screen, first_number=len(self._choices) + 1)
        self._choices += [(message_ref, button) for button in list_choices(screen)]
        self._printed_at = time.monotonic()

    # Input

    async def _read_input(self) -> InputLine | None:
        self._display.print_prompt()
        prompted_at = time.monotonic()
        line = await self._reader.read_line()
        while line and self._reader.is_interactive and self._is_stale_input(line):
            line = await self._reader.read_line()
        if not line or not self._reader.is_interactive or line.entered_at < prompted_at:
            self._display.print_line(line.text[:_MAX_ECHO_LENGTH] if line else "")
        return line

    def _is_stale_input(self, line: InputLine) -> bool:
        """Return whether `line` is a number or blank, entered before the choices were printed."""
        folded = normalize_text(line.text)
        return line.entered_at < self._printed_at and (
            not folded or _parse_choice_number(folded) is not None
        )

    async def _handle_input(self, folded: str, raw_text: str) -> Reply:
        if not folded:
            if self._get_next_event_time() is not None:
                self._race.skip_windows()
            elif self._hand and self._state:
                self._print_table(*self._hand)
            else:
                return await self._session.dispatcher.handle_command(self._request, "help")
            return Reply()
        if (number := _parse_choice_number(folded)) is not None:
            return await self._select_choice(number)
        first_word, *rest = raw_text.split(maxsplit=1)
        name = normalize_text(first_word).removeprefix("/").partition("@")[0]
        name, text = _COMMAND_ALIASES.get(name, name), "".join(rest)
        is_command = any(command.name == name for command in self._session.dispatcher.registry.menu)
        request = replace(self._request, has_slash=is_command)
        reply = await self._session.dispatcher.handle_command(
            request, name if is_command else first_word, text
        )
        if reply.error_code != "not_understood":
            return reply
        error_text = self._translate(
            "That is neither a command nor a move that you can make. Try {command}.", command="help"
        )
        self._display.print_line(error_text)
        return Reply()

    async def _select_choice(self, number: int) -> Reply:
        if not 1 <= number <= len(self._choices):
            self._display.print_line(
                self._translate("No choice has that number. Enter shows the table again.")
            )
            return Reply()
        message_ref, button = self._choices[number - 1]
        request = replace(self._request, message_ref=message_ref)
        return await self._session.dispatcher.handle_callback(request, button.data)


def _parse_choice_number(folded: str) -> int | None:
    digits = folded.strip("[]. ")
    return int(digits) if digits.isdecimal() else None
