"""The state of one request while it is handled: its sender, its chat and its language."""

from bot.commands.error_messages import ErrorMessages
from bot.commands.limits import MAX_NAME_LENGTH
from bot.commands.request import Request
from bot.commands.services import Services
from bot.core import Address, Chat, Person, TurnSettings
from bot.i18n import Translator, parse_locale


class Context:
    def __init__(
        self,
        services: Services,
        error_messages: ErrorMessages,
        request: Request,
        is_callback: bool,
    ) -> None:
        self.services, self.error_messages = services, error_messages
        self.request, self.is_callback = request, is_callback
        self.user, self.channel = request.user, request.channel
        self.address: Address = request.channel or request.user
        # `Feature.prepare_context` or `Feature.load_context` fills in the next three.
        self.person = Person(0, request.user, request.name[:MAX_NAME_LENGTH])
        self.chat: Chat | None = None
        self.is_identified = False
        self.nickname = request.nickname and request.nickname[:MAX_NAME_LENGTH]
        self.sent_at = services.clock.now() - request.age_seconds
        self.action = ""  # the name of the command or button
        self.table_id = ""  # the table or tournament in the callback data
        self.is_partly_saved = False  # a multi-transaction change has begun to commit
        self._table_language = ""

    def set_table_language(self, language: str) -> None:
        """Use `language` for private replies, unless the user has chosen a language."""
        self._table_language = language

    @property
    def translate(self) -> Translator:
        """The translator for text that only the requesting user sees."""
        return Translator(
            self.person.language or self._table_language or self.translate_public.language
        )

    @property
    def translate_public(self) -> Translator:
        """The translator for text that everyone in the channel sees."""
        chat_language = self.channel and self.chat and self.chat.language
        return Translator(chat_language or self.person.language or self._client_language)

    @property
    def _client_language(self) -> str:
        """The client's language, or the configured one if the client's is English or unsupported.

        Many users of an English client do not speak English.
        """
        language = parse_locale(self.request.locale)
        return language if language not in ("", "en") else self.services.config.language

    @property
    def text_only(self) -> bool:
        return bool(self.chat and self.chat.text_only) if self.channel else self.person.text_only

    @property
    def turn_settings(self) -> TurnSettings:
        return (self.chat and self.chat.turn_settings) or TurnSettings(
            self.services.config.turn_seconds
        )
