"""Loads the config file and environment variables, and reports each error in one line."""

import difflib
import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_settings import EnvSettingsSource

from bot.config.schema import BackupConfig, Config, Section, describe_validation_error
from bot.core.errors import ConfigError

DEFAULT_FILE = Path("config.toml")
ENV_PREFIX = Config.model_config["env_prefix"]
MAX_FILE_SIZE = 1024 * 1024

KeyPath = tuple[str, ...]


def load(path: str | Path | None = None) -> Config:
    """Load the settings from `path`, by default ./config.toml if it exists.

    Environment variables override the file.
    """
    file = DEFAULT_FILE if path is None else Path(path).expanduser()
    file_settings = {} if path is None and not os.path.lexists(file) else _read_file_settings(file)
    env_settings = _read_env_settings()
    settings: dict[str, Any] = {}
    for key, value in (file_settings | env_settings).items():
        (settings.setdefault(key[0], {}) if key[1:] else settings)[key[-1]] = value
    try:
        config = Config(**settings)
    except ValidationError as error:
        key = tuple(map(str, error.errors()[0]["loc"]))
        location = format_env_name(key) if key in env_settings else f"{file}: {_format_key(key)}"
        raise ConfigError(f"{location} {describe_validation_error(error)}.") from None

    def resolve_path(key: KeyPath, path: str) -> str:
        """Resolve a `path` from the config file against that file's directory.

        The result then does not depend on the working directory.
        """
        directory = Path() if key in env_settings else file.parent
        return str(directory / os.path.expanduser(path))  # noqa: PTH111 (Path's can raise)

    paths: dict[str, object] = {}
    if config.database != ":memory:" and "://" not in config.database:
        paths["database"] = resolve_path(("database",), config.database)
    if config.backup.folder:
        backup_directory = resolve_path(("backup", "folder"), config.backup.folder)
        # model_copy would mark a default `folder` as set, which Config.backup_directory checks.
        paths["backup"] = BackupConfig.model_construct(
            config.backup.model_fields_set, **dict(config.backup) | {"folder": backup_directory}
        )
    return config.model_copy(update=paths)


def iter_keys(section: type[BaseModel] = Config) -> Iterator[KeyPath]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from ((name, *key) for key in iter_keys(type(field.default)))
        else:
            yield (name,)


def format_env_name(key: KeyPath) -> str:
    return ENV_PREFIX + "__".join(key).upper()


def read_text(file: Path) -> str:
    """Return the text of a UTF-8 config file, which may start with a byte-order mark."""
    encoding_error = ConfigError(f"{file} is not UTF-8 text; save it as UTF-8.")
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_FILE_SIZE + 1)
    except FileNotFoundError:
        raise ConfigError(f"{file}: there is no such config file.") from None
    except OSError as error:
        raise ConfigError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise encoding_error from None
    if len(text) > MAX_FILE_SIZE:
        raise ConfigError(f"{file} is over 1 MiB, too large for a config file.")
    if "\0" in text:  # TOML forbids NUL, and ASCII saved as UTF-16 decodes without an error
        raise encoding_error
    return text.replace("\N{NO-BREAK SPACE}", " ")


def _read_file_settings(file: Path) -> dict[KeyPath, object]:
    text = read_text(file)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{file}, {_describe_syntax_error(str(error), text)}") from None
    sections = {key[0] for key in iter_keys() if key[1:]}
    known_keys = {key: _format_key(key) for key in iter_keys()}
    file_settings: dict[KeyPath, object] = {}
    for name, value in table.items():
        section = normalize_key(name)
        if not isinstance(value, dict):
            if section in sections:
                raise ConfigError(f"{file}: {section} must be a section, headed [{section}].")
            entries: dict[KeyPath, object] = {(section,): value}
        elif section in sections:
            entries = {(section, normalize_key(subkey)): item for subkey, item in value.items()}
        else:
            hint = _suggest_key(
                (section,),
                {(section_name,): f"[{section_name}]" for section_name in sorted(sections)},
            )
            raise ConfigError(f"{file}: unknown section [{_redact_name(name)}]. {hint}")
        for key, item in entries.items():
            if key[1:] and key[1:] in known_keys:
                raise ConfigError(f"{file}: move {key[1]} above the first [section].")
            if key not in known_keys:
                raise ConfigError(
                    f"{file}: unknown key {_format_key(key)}. {_suggest_key(key, known_keys)}"
                )
            if key in file_settings:
                raise ConfigError(f"{file}: {_format_key(key)} is set twice.")
            file_settings[key] = item
    return file_settings


def _describe_syntax_error(message: str, text: str) -> str:
    # The parser's `message` may quote a secret from the file, so it is never shown.
    line_match = re.search(r"at line (\d+)", message)
    location = f"line {line_match[1] if line_match else len(text.splitlines())}"
    if "twice" in message or "overwrite" in message:
        return f"{location}: a key or section appears twice."
    if "Unescaped" in message or "hex value" in message:
        return f"{location}: put text that has a backslash in 'single quotes'."
    return f'{location}: not valid TOML. Write key = "value", with text in straight quotes.'


def _read_env_settings() -> dict[KeyPath, object]:
    known_keys = {key: format_env_name(key) for key in iter_keys()}
    for name, text in os.environ.items():
        # Kubernetes describes a service named durakdos in variables with our prefix.
        if not text or re.search(r"_SERVICE_(HOST|PORT)|_PORT_\d", name) or text[:6] == "tcp://":
            continue
        if name.upper().startswith(ENV_PREFIX) and name.upper() not in known_keys.values():
            key = tuple(name.upper().removeprefix(ENV_PREFIX).lower().split("__"))
            raise ConfigError(
                f"Unknown variable {_redact_name(name, 40)}. {_suggest_key(key, known_keys)}"
            )
    env_settings: dict[KeyPath, object] = {}
    for name, value in EnvSettingsSource(Config)().items():
        if isinstance(value, dict):
            env_settings |= {(name, subkey): item for subkey, item in value.items()}
        else:
            env_settings[name,] = value
    return env_settings


def normalize_key(name: str) -> str:
    return name.lower().replace("-", "_")


def _redact_name(name: str, max_length: int = 22) -> str:
    """Return `name`, or "…" if it is long or unusual enough to be a pasted token."""
    return name if len(name) <= max_length and re.fullmatch(r"[\w -]+", name) else "…"


def _format_key(key: KeyPath) -> str:
    return f"{_redact_name(key[1])} in [{key[0]}]" if key[1:] else _redact_name(key[0])


def _suggest_key(unknown_key: KeyPath, known_keys: Mapping[KeyPath, str]) -> str:
    def score_key(key: KeyPath) -> float:
        if unknown_key[1:] and key[1:]:
            return math.sqrt(
                _compute_similarity(unknown_key[0], key[0])
                * _compute_similarity(unknown_key[1], key[1])
            )
        return max(
            _compute_similarity("_".join(unknown_key), "_".join(key)),
            _compute_similarity(unknown_key[-1], key[-1]),
        )

    best_score = max(map(score_key, known_keys))
    if best_score < 0.6:
        return f"Choose from: {', '.join(known_keys.values())}."
    return (
        "Did you mean "
        f"{' or '.join(known_keys[key] for key in known_keys if score_key(key) == best_score)}?"
    )


def _compute_similarity(actual: str, expected: str) -> float:
    ratio = difflib.SequenceMatcher(None, actual[:60], expected).ratio()
    return max(ratio, 0.7) if expected in actual else ratio
