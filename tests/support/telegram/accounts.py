"""The users, groups and messages of the fake Telegram server."""

import itertools
import re
from dataclasses import dataclass, field

GROUP_ANONYMOUS_BOT = {"id": 1087968824, "is_bot": True, "first_name": "Group"}
CHANNEL_BOT = {"id": 136817688, "is_bot": True, "first_name": "Channel"}


@dataclass(frozen=True)
class TelegramButton:
    label: str
    data: str = ""
    url: str = ""
    style: str = ""
    web_app_url: str = ""

    def to_json(self):
        if self.web_app_url:
            return {"text": self.label, "web_app": {"url": self.web_app_url}}
        action = {"url": self.url} if self.url else {"callback_data": self.data}
        return {"text": self.label, **action}


@dataclass(frozen=True, eq=False)
class TelegramMessage:
    """An immutable snapshot of one of the bot's messages."""

    chat: TelegramChat = field(repr=False)
    id: int
    topic: int | None
    posted_at: float
    text: str
    links: tuple[str, ...] = ()  # the mentions and URLs in the text
    rows: tuple[tuple[TelegramButton, ...], ...] = ()
    photo: bytes | None = field(default=None, repr=False)
    file: tuple[str, bytes] | None = field(default=None, repr=False)
    notifies: bool = False
    reply_to_id: int | None = None
    edited_at: float | None = None
    countdown: int | None = None  # the timestamp that the text counts down to
    receiver: TelegramUser | None = None  # set only for an ephemeral message

    @property
    def buttons(self):
        return [button for row in self.rows for button in row]

    def find_button(self, label):
        """Return the first button whose label contains `label`."""
        matches = [button for button in self.buttons if label in button.label]
        assert matches, f"no {label!r} among {[button.label for button in self.buttons]}"
        return matches[0]

    @property
    def current_version(self):
        """The latest snapshot of this message, or None if it was deleted."""
        return self.container.get(self.id)

    @property
    def container(self):
        return self.receiver.ephemeral_messages if self.receiver else self.chat.messages_by_id

    def to_json(self):
        rows = [[button.to_json() for button in row] for row in self.rows]
        fields = {"caption" if self.photo or self.file else "text": self.text}
        fields |= {"from": self.chat.telegram.bot_user, "reply_markup": {"inline_keyboard": rows}}
        fields |= {"message_thread_id": self.reply_to_id} if self.reply_to_id else {}
        fields |= {"edit_date": int(self.edited_at)} if self.edited_at else {}
        if self.receiver:
            fields |= {"ephemeral_message_id": self.id, "receiver_user": self.receiver.to_json()}
        message_id = 0 if self.receiver else self.id
        return self.chat.build_message_json(
            message_id, self.topic, date=int(self.posted_at), **fields
        )

    def delete(self):
        del self.container[self.id]


@dataclass(eq=False)
class CallbackAnswer:
    """The answer to a callback query, visible only to the user who clicked."""

    person: TelegramUser = field(repr=False)
    clicked_at: float
    message: TelegramMessage | None = field(default=None, repr=False)
    is_answered: bool = False
    text: str = ""
    is_alert: bool = False
    url: str = ""


class TelegramChat:
    def __init__(self, telegram, id):
        self.telegram = telegram
        self.id = id
        self.messages_by_id = {}  # the bot's undeleted messages
        self.history = []  # every message and callback answer shown here
        self.message_ids = itertools.count(1)
        self.post_count = 0
        telegram.chats[id] = self

    @property
    def messages(self):
        return list(self.messages_by_id.values())

    @property
    def last_message(self):
        return self.messages[-1]

    def build_message_json(self, message_id, topic=None, **fields):
        thread = {"message_thread_id": topic, "is_topic_message": True} if topic else {}
        date = int(self.telegram.now())
        return {
            "message_id": message_id,
            "date": date,
            "chat": self.build_chat_json(),
            **thread,
            **fields,
        }

    def push_message(self, topic=None, **fields):
        """Push an update for a new message in this chat."""
        return self.telegram.push_update(
            message=self.build_message_json(next(self.message_ids), topic, **fields)
        )

    def push_bot_status(self, actor, old_status, new_status):
        def build_member(status):
            until = {"until_date": 0} if status == "kicked" else {}
            return {"status": status, "user": self.telegram.bot_user, **until}

        self.telegram.push_update(
            my_chat_member={
                "chat": self.build_chat_json(),
                "from": actor.to_json(),
                "date": int(self.telegram.now()),
                "old_chat_member": build_member(old_status),
                "new_chat_member": build_member(new_status),
            }
        )


class TelegramUser(TelegramChat):
    """A user and their private chat with the bot.

    `send_command` and `click_button` wait until the bot has handled the update; `enqueue_command`
    and `enqueue_click` do not.
    """

    def __init__(self, telegram, id, name, locale, started):
        super().__init__(telegram, id)
        self.name = name
        self.locale = locale
        self.has_started_bot = started  # a bot cannot send the first message
        self.has_blocked_bot = False
        self.username = ""
        self.ephemeral_messages = {}  # by message id

    def __repr__(self):
        return f"<{self.name}>"

    def to_json(self):
        return {
            "id": self.id,
            "is_bot": False,
            "first_name": self.name,
            "language_code": self.locale,
            **({"username": self.username} if self.username else {}),
        }

    def build_chat_json(self):
        return {"id": self.id, "type": "private", "first_name": self.name}

    def enqueue_command(self, text, group=None, *, topic=None, as_chat=None, **extra_fields):
        """Send `text` and return its update, or None if the bot does not receive it.

        `as_chat` is "group" for an anonymous admin, or "channel". `extra_fields` are added to the
        message.
        """
        fields = {"from": self.to_json(), "text": text}
        if command := re.match(r"/[A-Za-z0-9_]+(@\w+)?", text):
            fields["entities"] = [{"type": "bot_command", "offset": 0, "length": command.end()}]
        fields |= extra_fields
        if group is None:
            assert not self.has_blocked_bot, "the user must unblock the bot before sending"
            self.has_started_bot = True
            return self.push_message(**fields)
        if as_chat == "group":
            fields |= {"from": GROUP_ANONYMOUS_BOT, "sender_chat": group.build_chat_json()}
        elif as_chat == "channel":
            channel = {"id": -1009999999999, "type": "channel", "title": "News"}
            fields |= {"from": CHANNEL_BOT, "sender_chat": channel}
        return group.push_message(topic, **fields) if group.is_delivered_to_bot(command) else None

    async def send_command(self, text, group=None, **options):
        update = self.enqueue_command(text, group, **options)
        await self.telegram.wait_until_idle()
        return update

    def enqueue_click(self, message, button):
        """Click `button`, a `TelegramButton` or a label. `message` may be a stale snapshot."""
        if isinstance(button, str):
            button = message.find_button(button)
        query_id = str(next(self.telegram.id_counter))
        answer = self.telegram.pending_queries[query_id] = CallbackAnswer(
            self, self.telegram.now(), message
        )
        self.telegram.push_update(
            callback_query={
                "id": query_id,
                "from": self.to_json(),
                "chat_instance": str(message.chat.id),
                "data": button.data,
                "message": message.to_json(),
            }
        )
        return answer

    async def click_button(self, message, button):
        answer = self.enqueue_click(message, button)
        await self.telegram.wait_until_idle()
        await self.telegram.wait_until(lambda: answer.is_answered)
        return answer

    async def open_start_link(self, url):
        """Open a deep link to the bot and press Start."""
        base_url, _, payload = url.partition("?start=")
        assert base_url == f"https://t.me/{self.telegram.username}", url
        await self.send_command(f"/start {payload}".strip())

    async def block_bot(self):
        self.has_blocked_bot = True
        self.push_bot_status(self, "member", "kicked")
        await self.telegram.wait_until_idle()

    async def unblock_bot(self):
        self.has_blocked_bot = False
        self.push_bot_status(self, "kicked", "member")
        await self.telegram.wait_until_idle()

    async def leave_group(self, group, actor=None):
        group.members.remove(self)
        group.push_message(
            **{"from": (actor or self).to_json(), "left_chat_member": self.to_json()}
        )
        await self.telegram.wait_until_idle()


class TelegramGroup(TelegramChat):
    def __init__(self, telegram, id, title, members, admins, chat_type, has_bot):
        super().__init__(telegram, id)
        self.title = title
        self.members = list(members)
        self.admins = list(admins)
        self.chat_type = chat_type  # "group", "supergroup" or "forum"
        self.has_bot = has_bot
        self.topics = set()
        self.privacy_mode = True
        self.bot_posted_last = True  # among the group's bots
        self.photos_allowed = self.files_allowed = True
        self.send_error = ""  # if set, every send fails with this text
        self.closed_topics = set()
        self.migrated_to = None

    def build_chat_json(self):
        forum_fields = {"type": "supergroup", "is_forum": True} if self.chat_type == "forum" else {}
        return {"id": self.id, "type": self.chat_type, "title": self.title, **forum_fields}

    def is_delivered_to_bot(self, command):
        if not self.has_bot or not self.privacy_mode:
            return self.has_bot
        if command and command[1]:
            return command[1].lower() == f"@{self.telegram.username}".lower()
        return bool(command) and self.bot_posted_last

    def create_topic(self):
        assert self.chat_type == "forum"
        self.topics.add(topic := next(self.message_ids) + 1000)
        return topic

    async def add_bot(self, actor):
        self.has_bot = True
        self.push_bot_status(actor, "left", "member")
        self.push_message(**{"from": actor.to_json(), "new_chat_members": [self.telegram.bot_user]})
        await self.telegram.wait_until_idle()

    async def remove_bot(self, actor):
        self.has_bot = False
        self.push_bot_status(actor, "member", "kicked")
        await self.telegram.wait_until_idle()

    async def migrate_to_supergroup(self, *, notify_bot=True):
        """Migrate to a supergroup and return it.

        If `notify_bot` is false, the bot learns of the migration only from an API error.
        """
        assert self.chat_type == "group"
        supergroup = self.migrated_to = self.telegram.create_group(
            self.title, *self.members, admins=self.admins
        )
        if notify_bot:
            sender = {"from": self.members[0].to_json()}
            self.push_message(**sender, migrate_to_chat_id=supergroup.id)
            supergroup.push_message(**sender, migrate_from_chat_id=self.id)
        await self.telegram.wait_until_idle()
        return supergroup
