"""Two players who play Durak on the fake Telegram server, using only their messages."""

from bot.commands.callback_data import CallbackData
from bot.repositories import open_repositories
from tests.support.process_harness import TIMEOUT_SECONDS
from tests.support.telegram.accounts import TelegramButton


def list_legal_buttons(message):
    """Return the buttons of legal moves. An unplayable card's label is in parentheses."""
    return [
        button
        for button in message.buttons
        if (callback := CallbackData.parse(button.data))
        and callback.action == "move"
        and "(" not in button.label
    ]


async def load_game_record(database):
    """Return the stored record of the only game in progress."""
    async with open_repositories(str(database)) as repositories:
        (saved,) = await repositories.tables.list_tables()
        return saved.record


class ScriptedGame:
    def __init__(self, telegram):
        self.telegram = telegram
        self.people = telegram.create_user("Ann"), telegram.create_user("Bob")
        self.group = telegram.create_group("Friends", *self.people)
        self._clicked = set()

    @property
    def is_over(self):
        return any("Rematch" in b.label for message in self.group.messages for b in message.buttons)

    async def start_game(self):
        ann, bob = self.people
        for person in self.people:
            await person.send_command("/start")
        await self.telegram.wait_until(lambda: ann.messages and bob.messages)
        await ann.send_command("/play durak", self.group)
        await bob.send_command("/join", self.group)
        await self.telegram.wait_until(
            lambda: any(m.text.count("✅") == 2 for m in self.group.messages)
        )
        # Disable forced moves, which could be played between reading a hand and clicking it.
        lobby = self.group.last_message
        disable_forced_moves = CallbackData(
            "set", CallbackData.parse(lobby.buttons[0].data).table_id, "forced=0"
        )
        await ann.click_button(lobby, TelegramButton("", str(disable_forced_moves)))
        await ann.send_command("/deal", self.group)
        await self.wait_for_turn()

    async def wait_for_turn(self):
        """Return the (person, message, button) of the next move, or None if the game is over."""
        await self.telegram.wait_until(
            lambda: self.is_over or self._find_next_move(), TIMEOUT_SECONDS
        )
        return None if self.is_over else self._find_next_move()

    def _find_next_move(self):
        for person in self.people:
            for hand in person.messages:
                if (buttons := list_legal_buttons(hand)) and (
                    person,
                    buttons[0].data,
                ) not in self._clicked:
                    return person, hand, buttons[0]
        return None

    def enqueue_click(self, person, hand, button):
        self._clicked.add((person, button.data))
        return person.enqueue_click(hand, button)

    def clear_hands(self):
        """Discard the hand messages, which are ahead of the game after a backup is restored."""
        for person in self.people:
            person.messages_by_id.clear()
        self._clicked.clear()

    async def play_moves(self, max_moves=1000):
        for _ in range(max_moves):
            if not (turn := await self.wait_for_turn()):
                return
            answer = self.enqueue_click(*turn)
            await self.telegram.wait_until(
                lambda answer=answer: answer.is_answered, TIMEOUT_SECONDS
            )
        await self.wait_for_turn()
