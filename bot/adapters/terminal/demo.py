"""Plays a demo game between computer players when there is no input."""

from dataclasses import replace

from bot.adapters.terminal.display import Display
from bot.adapters.terminal.session import PLATFORM, TerminalSession
from bot.core import Channel
from bot.features.tables.models import TableLocation
from bot.features.tables.operations import lobby
from bot.features.tables.views.names import build_roster
from bot.features.tables.views.result import format_seed
from bot.games import GAME_DEFINITIONS
from bot.i18n import Translator


async def play_demo_game(session: TerminalSession, display: Display, game_type: str) -> None:
    """Print the initial board, a paragraph for each bout or turn, and the final board."""
    translate, sender = Translator(session.language), session.attach_sender()
    display.print_line(translate("With no input, two computers play a game out."), "dim")
    channel = Channel(PLATFORM, "exhibition")
    location = TableLocation.from_chat(
        (await session.users.get_or_create_chat(channel)).id, channel
    )
    initial_state = lobby.create_exhibition(
        session.clock.now(), GAME_DEFINITIONS[game_type], location, session.language
    )
    table_id = (await session.tables.open_table(initial_state)).table.id
    await session.wait_until_idle()
    for _, board in sender.pop_screens():
        display.print_screen(replace(board, rows=()))
    display.print_line("")

    state = session.tables.by_id[table_id]
    players, previous_view = build_roster(state.table, translate), state.get_view(None)
    sentences: list[str] = []
    while not previous_view.result:
        session.clock.advance_to(session.clock.next_due_at)
        await session.wait_until_idle()
        view = session.tables.by_id[table_id].get_view(None)
        for previous_event, event in zip((None, *view.log), view.log, strict=False):
            sentences += [
                state.definition.presenter.format_event(event, players, previous_event)
            ] * (event.step > previous_view.step)
        if view.turn != previous_view.turn or view.result:
            display.print_numbered(translate.format_number(previous_view.turn), sentences)
            sentences = []
        previous_view = view
    for _, board in sender.pop_screens():
        display.print_screen(replace(board, rows=()))
    deal = session.tables.by_id[table_id].table.deal
    display.print_line(format_seed(deal.seed, deal.fingerprint, translate), "dim")
