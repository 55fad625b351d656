"""The config keys and their validators. No error quotes a value, which may be a secret."""

import re
import unicodedata
from typing import Annotated, Any
from urllib.parse import quote, unquote, urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

# This layer may not import `bot.i18n`, which has the same list. A test checks that they match.
LANGUAGES = ("en", "fa", "ru")
LOG_LEVELS = ("debug", "info", "warning", "error")
GUEST_POLICIES = ("invited", "anyone", "nobody")
MAX_TURN_SECONDS = 30 * 24 * 3600
MAX_BACKUP_HOURS = 365 * 24
MAX_BACKUP_COUNT = 10_000
_MAX_URL_LENGTH = 4000
_CREDENTIALS_PATTERN = r"(?P<user>[^:/?]*):(?P<password>.*?)@"
_HOST_PATTERN = r"(?:\[[^\]@]*\]|[^:@/?#,\[\]]*)(?::\d*)?"
_SERVER_PATTERN = rf"{_HOST_PATTERN}(?:,{_HOST_PATTERN})*(?:/[^@?#]*)?(?:\?(?:\w+=.*)?)?"
_QUOTES = "\"'`‘’“”«»"


def _parse_text(value: object) -> str:
    """Return `value` without zero-width characters, direction marks, or outer spaces and quotes."""
    if isinstance(value, SecretStr):
        value = value.get_secret_value()
    if not isinstance(value, str):
        raise ValueError("must be text in quotes")
    text = re.sub("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]", "", value).strip()
    while len(text) > 1 and text[0] in _QUOTES and text[-1] in _QUOTES:
        text = text[1:-1].strip()
    return text


def _parse_token(value: object) -> str:
    # Both platforms' docs show the token after the word "bot".
    token = re.sub(r"(?i)^bot(\s+|(?=\d+:))", "", _parse_text(value))
    if not re.fullmatch(r"[\w.:-]{0,200}", token, re.ASCII):
        raise ValueError("is not a token: copy it again, whole and with nothing else")
    return token


def _parse_url(text: str, schemes: tuple[str, ...], example: str) -> str:
    try:
        parts = urlsplit(text)
        is_valid = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"\s", text):
        raise ValueError(f"must be a URL like {example}")
    return (parts.scheme + text[len(parts.scheme) :]).rstrip("/")


def _parse_api_url(value: object) -> str:
    return _parse_url(_parse_text(value), ("http", "https"), "https://api.telegram.org")


def _parse_proxy(value: object) -> str:
    text = re.sub("(?i)^socks://", "socks5://", _parse_text(value))
    if re.match(r"(?i)tg://|https?://t\.me/", text):
        raise ValueError("must be an HTTP or SOCKS5 proxy: bots cannot use MTProto or t.me links")
    schemes = ("http", "https", "socks5", "socks5h")
    return text and _parse_url(
        text, schemes, "http://host:8080 or socks5://user:password@host:1080"
    )


def _parse_database(value: object) -> str:
    text = _parse_text(value)
    if len(text) > _MAX_URL_LENGTH:
        raise ValueError(f"must be at most {_MAX_URL_LENGTH:,} characters")
    scheme, is_url, rest = text.partition("://")
    if is_url and scheme.lower() in ("postgresql", "postgres", "postgresql+asyncpg"):
        return f"postgresql://{_escape_credentials(rest)}"
    if is_url or not text or "\0" in text or re.match("(?i)postgres(ql)?:", text):
        raise ValueError("must be a file's path or a URL like postgresql://user:password@host/name")
    return text


def _escape_credentials(url: str) -> str:
    """Percent-encode the user and password in `url`, so that they may contain @ / ? # and [."""
    parts = re.fullmatch(_CREDENTIALS_PATTERN + _SERVER_PATTERN, url, re.DOTALL)
    if not parts or re.fullmatch(f"([^:/?#]*@)?{_SERVER_PATTERN}", url):  # the @ is in the query
        return url
    credentials = ":".join(
        quote(unquote(part), safe="") for part in parts.group("user", "password")
    )
    return credentials + url[parts.end("password") :]


def _parse_directory(value: object) -> str:
    text = _parse_text(value)
    if "://" in text or "\0" in text:
        raise ValueError('must be a folder on this machine, like "backups", or "off" for none')
    # An empty environment variable counts as unset, so disabling needs a non-empty value too.
    return "" if text.lower() in ("off", "none", "no", "false") else text


def _parse_hours(value: object) -> float:
    hours = value if isinstance(value, float) else _parse_integer(value)
    # A comma before three digits is rejected, because it could be a thousands separator.
    if isinstance(value, str) and re.fullmatch(r"\d{1,4}([.٫]\d{1,9}|,\d\d?)", _parse_text(value)):
        hours = float(re.sub("[٫,]", ".", _parse_text(value)))
    if hours is None or not 0 < hours <= MAX_BACKUP_HOURS:
        raise ValueError(f"must be a number above 0 and at most {MAX_BACKUP_HOURS}, like 24")
    return hours


def _parse_backup_count(value: object) -> int:
    backup_count = _parse_integer(value)
    if backup_count is None or not 1 <= backup_count <= MAX_BACKUP_COUNT:
        raise ValueError(f"must be a whole number from 1 to {MAX_BACKUP_COUNT}")
    return backup_count


def _require_choice(value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"must be one of {', '.join(choices)}")
    return value


def _parse_language(value: object) -> str:
    return _require_choice(re.split("[-_.]", _parse_text(value).lower())[0], LANGUAGES)


def _parse_log_level(value: object) -> str:
    level = _parse_text(value).lower()
    return _require_choice("warning" if level == "warn" else level, LOG_LEVELS)


def _parse_integer(value: object) -> int | None:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str):
        text = unicodedata.normalize("NFKC", _parse_text(value)).replace("\N{MINUS SIGN}", "-")
        return int(text) if re.fullmatch(r"[-+]?\d{1,20}", text) else None
    return value if type(value) is int else None


def _parse_turn_seconds(value: object) -> int:
    seconds = _parse_integer(value)
    if seconds is None or not 0 <= seconds <= MAX_TURN_SECONDS:
        raise ValueError(
            f"must be a whole number from 0 (no limit) to {MAX_TURN_SECONDS} (30 days)"
        )
    return seconds


def _parse_port(value: object) -> int:
    port = _parse_integer(value)
    if port is None or not 0 <= port <= 65535:
        raise ValueError("must be a whole number from 0 (off) to 65535")
    return port


def _parse_host(value: object) -> str:
    host = _parse_text(value).strip("[]")
    if not re.fullmatch(r"[\w.:%-]{1,253}", host) or host.count(":") == 1:
        raise ValueError("must be an address without a port, like 127.0.0.1")
    return host


def _parse_site_url(value: object) -> str:
    text = _parse_text(value)
    url = text and _parse_url(text, ("https",), "https://cards.example.org")
    parts = urlsplit(url)
    if parts.path or parts.query or parts.fragment or parts.username:
        raise ValueError("must be a host alone, with no path, like https://cards.example.org")
    try:
        # Normalize the URL to the form that a browser sends in its Origin header.
        return url and "https://" + parts.netloc.encode("idna").decode().lower().removesuffix(
            ":443"
        )
    except UnicodeError:
        raise ValueError("must be a URL like https://cards.example.org") from None


def _parse_guest_policy(value: object) -> str:
    return _require_choice(_parse_text(value).lower(), GUEST_POLICIES)


def _parse_chat_ids(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        # "${A},${B}" with both unset would otherwise replace the file's list and admit everyone.
        if value and not re.search(r"[\w\[]", value):
            raise ValueError("must list ids, or be [] to let everyone play")
        value = re.findall(r"[^\s,;،\[\]]+", _parse_text(value).replace('"', " ").replace("'", " "))
    chat_ids = [
        _parse_integer(chat_id)
        for chat_id in (value if isinstance(value, list | tuple) else [value])
    ]
    if None in chat_ids:
        raise ValueError("must list ids, which are numbers like -1001234567890, not names")
    return tuple(dict.fromkeys(map(str, chat_ids)))


def describe_validation_error(error: ValidationError) -> str:
    """Return the first message of `error`, phrased to follow the name of its key."""
    return error.errors()[0]["msg"].removeprefix("Value error, ")


Token = Annotated[SecretStr, BeforeValidator(_parse_token)]
Proxy = Annotated[str, BeforeValidator(_parse_proxy), Field(repr=False)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class TelegramConfig(Section):
    token: Token = SecretStr("")
    api_url: Annotated[str, BeforeValidator(_parse_api_url)] = "https://api.telegram.org"
    proxy: Proxy = ""


class DiscordConfig(Section):
    token: Token = SecretStr("")
    proxy: Proxy = ""


class BackupConfig(Section):
    folder: Annotated[str, BeforeValidator(_parse_directory)] = "backups"
    hours: Annotated[float, BeforeValidator(_parse_hours)] = 24
    keep: Annotated[int, BeforeValidator(_parse_backup_count)] = 7


class MetricsConfig(Section):
    port: Annotated[int, BeforeValidator(_parse_port)] = 0
    host: Annotated[str, BeforeValidator(_parse_host)] = "127.0.0.1"


class WebConfig(Section):
    port: Annotated[int, BeforeValidator(_parse_port)] = 0
    host: Annotated[str, BeforeValidator(_parse_host)] = "127.0.0.1"
    url: Annotated[str, BeforeValidator(_parse_site_url)] = ""
    guests: Annotated[str, BeforeValidator(_parse_guest_policy)] = "invited"

    @property
    def public_url(self) -> str:
        """The web client's URL for links in chats, or "" if there are no such links."""
        return self.url if self.port else ""


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        frozen=True,
        hide_input_in_errors=True,
        env_prefix="DURAKDOS_",
        env_nested_delimiter="__",
        env_ignore_empty=True,  # Compose and systemd pass unset variables on as empty ones
    )

    database: Annotated[str, BeforeValidator(_parse_database), Field(repr=False)] = "durakdos.db"
    language: Annotated[str, BeforeValidator(_parse_language)] = "en"
    turn_seconds: Annotated[int, BeforeValidator(_parse_turn_seconds)] = 60
    allowed_chats: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_parse_chat_ids)] = ()
    log_level: Annotated[str, BeforeValidator(_parse_log_level)] = "info"
    telegram: TelegramConfig = TelegramConfig()
    discord: DiscordConfig = DiscordConfig()
    web: WebConfig = WebConfig()
    backup: BackupConfig = BackupConfig()
    metrics: MetricsConfig = MetricsConfig()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        *_: PydanticBaseSettingsSource,
        **__: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Use only the constructor's arguments. Environment variables are read by `load`."""
        return (init_settings,)

    @property
    def platforms(self) -> tuple[str, ...]:
        """The names of the platforms that have a token."""
        tokens = {"telegram": self.telegram.token, "discord": self.discord.token}
        return tuple(name for name, token in tokens.items() if token.get_secret_value())

    @property
    def backup_directory(self) -> str:
        """The directory for scheduled backups, or "" if they are disabled.

        They are disabled if `backup.folder` is "" or "off", or if it is unset and no token is set.
        """
        is_enabled = self.platforms or "folder" in self.backup.model_fields_set
        return self.backup.folder if is_enabled else ""

    @property
    def guest_policy(self) -> str:
        """Who may use the web client without a chat account.

        With no token there is no host to send invitations, so "invited" becomes "anyone".
        """
        return "anyone" if self.web.guests == "invited" and not self.platforms else self.web.guests

    def get_secrets(self) -> set[str]:
        """Return the tokens and passwords, in each encoding that a library's error may contain."""
        secrets = {self.telegram.token.get_secret_value(), self.discord.token.get_secret_value()}
        for url in (self.database, self.telegram.api_url, self.telegram.proxy, self.discord.proxy):
            for pattern in (r"://[^:]*:(.*)@", r"[?&]password=([^&]*)", r"[?&]sslpassword=([^&]*)"):
                if password := re.search(pattern, url):
                    secrets |= {password[1], unquote(password[1])}
        return secrets - {""}
