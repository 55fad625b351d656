"""The Bot API methods of the fake Telegram server, with Telegram's own error texts."""

import math
from collections import defaultdict, deque
from dataclasses import replace

from tests.support.telegram import validation
from tests.support.telegram.accounts import (
    TelegramButton,
    TelegramGroup,
    TelegramMessage,
    TelegramUser,
)
from tests.support.telegram.validation import BotApiError, MalformedRequestError

# Each limit is (sends, seconds). A send may arrive JITTER_SECONDS early, as network latency varies.
GLOBAL_LIMIT, CHAT_LIMIT, GROUP_LIMIT, JITTER_SECONDS = (30, 1), (1, 1), (20, 60), 0.1
CALLBACK_TTL_SECONDS, EPHEMERAL_WINDOW_SECONDS = 150, 15
MAX_DELETE_AGE_SECONDS = 48 * 3600


def build_bad_request(reason, **parameters):
    return BotApiError(400, f"Bad Request: {reason}", parameters)


class BotApiMethods:
    def __init__(self, telegram):
        self.telegram = telegram
        self._send_times = defaultdict(deque)

    def getMe(self):
        return self.telegram.bot_user

    def deleteWebhook(self):
        self.telegram.has_webhook = False
        return True

    def setMyCommands(self, commands, scope, language_code=""):
        validation.check_menu(commands)
        menu = {command["command"]: command["description"] for command in commands}
        self.telegram.menus[scope["type"], language_code] = menu
        return True

    def getChatMember(self, chat_id, user_id):
        group, person = self._get_chat(chat_id), self.telegram.chats.get(user_id)
        if person is None:
            raise build_bad_request("member not found")
        _check_not_migrated(group)
        if person in group.admins:
            return {"status": "creator", "user": person.to_json(), "is_anonymous": False}
        return {"status": "member" if person in group.members else "left", "user": person.to_json()}

    def answerCallbackQuery(self, callback_query_id, text="", show_alert=False, url=""):
        validation.check_callback_answer(text, url, self.telegram.username)
        answer = self.telegram.pending_queries.pop(callback_query_id, None)
        if answer is None or self.telegram.now() - answer.clicked_at > CALLBACK_TTL_SECONDS:
            raise build_bad_request(
                "query is too old and response timeout expired or query ID is invalid"
            )
        answer.is_answered, answer.text, answer.is_alert, answer.url = True, text, show_alert, url
        self.telegram.record_output(answer.person, answer)
        return True

    def sendMessage(self, text, link_preview_options=None, **fields):
        return self._post_message(text, **fields)

    def sendPhoto(self, photo, caption="", **fields):
        return self._post_message(caption, photo=photo[1], **fields)

    def sendDocument(self, document, caption="", **fields):
        return self._post_message(caption, file=document, **fields)

    def editMessageText(self, chat_id, message_id, text, link_preview_options=None, **fields):
        return self._edit_text(self._get_message(chat_id, message_id), text, **fields)

    def editEphemeralMessageText(self, text, link_preview_options=None, **fields):
        original = self._pop_ephemeral_target(fields)
        return bool(self._edit_text(original, text, **fields))

    def _edit_text(self, original, text, **fields):
        if original.photo or original.file:
            raise build_bad_request("there is no text in the message to edit")
        return self._edit_message(original, **self._parse_content(original.chat, text, **fields))

    def editMessageMedia(self, chat_id, message_id, **fields):
        return self._edit_media(self._get_message(chat_id, message_id), **fields)

    def editEphemeralMessageMedia(self, **fields):
        original = self._pop_ephemeral_target(fields)
        return bool(self._edit_media(original, **fields))

    def _edit_media(self, original, media, reply_markup=None, **uploads):
        photo = uploads[media["media"].removeprefix("attach://")][1]
        caption_arguments = media.get("caption", ""), media.get("parse_mode")
        return self._edit_message(
            original, **self._parse_content(original.chat, *caption_arguments, reply_markup, photo)
        )

    def editMessageReplyMarkup(self, chat_id, message_id, reply_markup=None):
        return self._edit_message(
            self._get_message(chat_id, message_id), rows=_parse_keyboard(reply_markup)
        )

    def deleteMessage(self, chat_id, message_id):
        message = self._get_message(chat_id, message_id, "delete")
        if self.telegram.now() - message.posted_at > MAX_DELETE_AGE_SECONDS:
            raise build_bad_request("message can't be deleted for everyone")
        message.delete()
        return True

    def deleteEphemeralMessage(self, **fields):
        self._pop_ephemeral_target(fields).delete()
        return True

    def _pop_ephemeral_target(self, fields):
        """Return the ephemeral message that `fields` identifies, removing the identifying keys."""
        chat, receiver_id = self._get_chat(fields.pop("chat_id")), fields.pop("receiver_user_id")
        message = self.telegram.chats[receiver_id].ephemeral_messages.get(
            fields.pop("ephemeral_message_id")
        )
        if message is None or message.chat is not chat:
            raise build_bad_request("message not found")
        return message

    def _post_message(self, source, ephemeral_message_parameters=None, **fields):
        if not ephemeral_message_parameters or self.telegram.ephemeral_mode == "ignores":
            if "chat_id" not in fields:
                raise build_bad_request("chat_id is empty")
            return self._post_regular_message(source, **fields)
        if self.telegram.ephemeral_mode == "refuses":
            raise build_bad_request("ephemeral messages are not available in this chat")
        query = self.telegram.pending_queries.get(ephemeral_message_parameters["callback_query_id"])
        if query is None or self.telegram.now() - query.clicked_at > EPHEMERAL_WINDOW_SECONDS:
            raise build_bad_request(
                "query is too old and response timeout expired or query ID is invalid"
            )
        group, topic, message_id = (
            query.message.chat,
            query.message.topic,
            next(self.telegram.id_counter),
        )
        content = self._parse_content(group, source, **fields)
        self._enforce_rate_limits(group)
        now = self.telegram.now()
        return self._store_message(
            TelegramMessage(group, message_id, topic, now, receiver=query.person, **content)
        )

    def _post_regular_message(
        self, source, chat_id, message_thread_id=None, disable_notification=False, **fields
    ):
        chat, reply_parameters = self._get_chat(chat_id), fields.pop("reply_parameters", {})
        if isinstance(chat, TelegramGroup):
            _check_not_migrated(chat)
            if message_thread_id and message_thread_id not in chat.topics:
                raise build_bad_request("message thread not found")
            _check_may_write(chat, message_thread_id)
        content = self._parse_content(chat, source, **fields)
        self._enforce_rate_limits(chat)
        chat.post_count += 1
        chat.bot_posted_last = True
        message_id, now = next(chat.message_ids), self.telegram.now()
        notifies = not disable_notification
        content |= {"notifies": notifies, "reply_to_id": reply_parameters.get("message_id")}
        return self._store_message(
            TelegramMessage(chat, message_id, message_thread_id, now, **content)
        )

    def _edit_message(self, original, **content):
        if getattr(original.chat, "migrated_to", None):
            raise build_bad_request("message can't be edited")
        if isinstance(original.chat, TelegramGroup):
            _check_may_write(original.chat, original.topic)
        self._enforce_rate_limits(original.chat)
        if all(getattr(original, name) == value for name, value in content.items()):
            raise build_bad_request(
                "message is not modified: specified new message content is the same"
            )
        return self._store_message(
            replace(original, notifies=False, edited_at=self.telegram.now(), **content)
        )

    def _store_message(self, message):
        message.container[message.id] = message
        self.telegram.record_output(message.receiver or message.chat, message)
        return message.to_json()

    def _parse_content(
        self, chat, source, parse_mode=None, reply_markup=None, photo=None, file=None
    ):
        text, links = validation.parse_html(source) if parse_mode == "HTML" else (source, ())
        if (
            countdown := validation.parse_countdown(source)
        ) and not self.telegram.supports_countdowns:
            raise build_bad_request(
                'can\'t parse entities: Unsupported start tag "tg-time" at byte offset 0'
            )
        validation.check_text(text, is_caption=bool(photo or file))
        if photo is not None and not photo.startswith(b"\x89PNG"):
            raise MalformedRequestError("IMAGE_PROCESS_FAILED")
        if photo and isinstance(chat, TelegramGroup) and not chat.photos_allowed:
            raise build_bad_request("not enough rights to send photos to the chat")
        if file and isinstance(chat, TelegramGroup) and not chat.files_allowed:
            raise build_bad_request("not enough rights to send documents to the chat")
        rows = _parse_keyboard(reply_markup)
        if isinstance(chat, TelegramGroup) and any(
            button.web_app_url for row in rows for button in row
        ):
            raise MalformedRequestError("BUTTON_TYPE_INVALID")
        text_fields = {"text": text, "links": links, "countdown": countdown}
        return text_fields | {"rows": rows, "photo": photo, "file": file}

    def _get_chat(self, chat_id):
        chat = self.telegram.chats.get(chat_id)
        if chat is None:
            raise build_bad_request("chat not found")
        if isinstance(chat, TelegramUser):
            if chat.has_blocked_bot:
                raise BotApiError(403, "Forbidden: bot was blocked by the user")
            if not chat.has_started_bot:
                raise BotApiError(403, "Forbidden: bot can't initiate conversation with a user")
        elif not chat.has_bot:
            raise BotApiError(403, "Forbidden: bot was kicked from the supergroup chat")
        return chat

    def _get_message(self, chat_id, message_id, verb="edit"):
        message = self._get_chat(chat_id).messages_by_id.get(message_id)
        if message is None:
            raise build_bad_request(f"message to {verb} not found")
        return message

    def _enforce_rate_limits(self, chat):
        if not self.telegram.rate_limited:
            return
        now = self.telegram.now()
        limits = [(None, GLOBAL_LIMIT), (chat.id, CHAT_LIMIT)]
        limits += [(chat.id, GROUP_LIMIT)] if isinstance(chat, TelegramGroup) else []
        limits += (
            [(chat.id, self.telegram.chat_rate_limit)] if self.telegram.chat_rate_limit else []
        )
        for limit in limits:
            send_times, (max_sends, seconds) = self._send_times[limit], limit[1]
            while send_times and send_times[0] + seconds - JITTER_SECONDS <= now:
                send_times.popleft()
            if len(send_times) >= max_sends:
                self.telegram.throttled_count += 1
                retry_after = math.ceil(send_times[0] + seconds - now)
                raise BotApiError(
                    429,
                    f"Too Many Requests: retry after {retry_after}",
                    {"retry_after": retry_after},
                )
        for limit in set(limits):
            self._send_times[limit].append(now)


def _check_not_migrated(chat):
    if supergroup := getattr(chat, "migrated_to", None):
        raise build_bad_request(
            "group chat was upgraded to a supergroup chat", migrate_to_chat_id=supergroup.id
        )


def _check_may_write(group, topic):
    if group.send_error:
        raise build_bad_request(group.send_error)
    if topic in group.closed_topics:
        raise build_bad_request("TOPIC_CLOSED")


def _parse_keyboard(markup):
    rows = tuple(
        tuple(
            TelegramButton(
                b["text"],
                b.get("callback_data", ""),
                b.get("url", ""),
                b.get("style", ""),
                b.get("web_app", {}).get("url", ""),
            )
            for b in row
        )
        for row in (markup["inline_keyboard"] if markup else ())
    )
    validation.check_keyboard(rows)
    return rows
