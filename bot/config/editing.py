"""Changes to the settings: overrides in memory, and updates of the config file."""

import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError
lazy import tomlkit

from bot.config.loader import normalize_key, read_text
from bot.config.schema import Config, WebConfig, describe_validation_error
from bot.core.errors import ConfigError, OperatorError

DEFAULT_WEB_PORT = 8080


def enable_web(config: Config, port: int | None, host: str | None) -> Config:
    port = port or config.web.port or DEFAULT_WEB_PORT
    settings = config.web.model_dump() | {"port": port, "host": host or config.web.host}
    try:
        return config.model_copy(update={"web": WebConfig.model_validate(settings)})
    except ValidationError as error:
        raise ConfigError(f"--host {describe_validation_error(error)}.") from None


def override_section(config: Config, section_name: str, values: dict[str, str]) -> Config:
    settings = config.model_dump()
    settings[section_name] |= values
    return Config(**settings)


def save_section(file: Path, section_name: str, values: Mapping[str, str | int]) -> None:
    """Write `values` to a section of `file` atomically, keeping other content and comments."""
    document = tomlkit.parse(read_text(file) if file.exists() else "")
    heading = next((name for name in document if normalize_key(name) == section_name), section_name)
    section = document.setdefault(heading, tomlkit.table())
    for key, value in values.items():
        section[next((name for name in section if normalize_key(name) == key), key)] = value
    target = file.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as directory:
            temp_file = Path(directory, target.name)
            temp_file.touch(mode=0o600)
            with temp_file.open("w", encoding="utf-8") as stream:
                stream.write(tomlkit.dumps(document))
                stream.flush()
                os.fsync(stream.fileno())
            if sys.platform != "win32" and os.geteuid() == 0 and target.exists():
                # Under sudo, keep the file's owner so that the service user can still read it.
                os.chown(temp_file, target.stat().st_uid, target.stat().st_gid)
            temp_file.replace(target)
    except OSError as error:
        raise OperatorError(f"Cannot save {file}: {error.strerror}.") from None
