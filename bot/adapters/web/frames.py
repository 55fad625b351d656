"""The four types of JSON frame that a web client may send, and their parser."""

import json
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from bot.adapters.web.limits import MAX_FRAME_BYTES
from bot.core.text import replace_surrogates_in_values


class MalformedFrameError(Exception):
    pass


class _FrameModel(BaseModel):
    # Unknown fields are ignored, because the client may be newer than the server.
    model_config = ConfigDict(strict=True, frozen=True, extra="ignore")


class HelloFrame(_FrameModel):
    """The first frame, and the only one with credentials."""

    type: Literal["hello"]
    key: str = ""
    init_data: str = ""  # Telegram Mini App init data
    table: str = ""  # the series id to show, if the user has a seat in it
    watch: str = ""
    join: str = ""  # an invitation code
    locale: str = ""


class TapFrame(_FrameModel):
    type: Literal["tap"]
    token: str = ""
    name: str = ""  # the display name that a guest entered, if any


class PingFrame(_FrameModel):
    type: Literal["ping"]
    visible: bool = False


class ReactFrame(_FrameModel):
    type: Literal["react"]
    emoji: str = ""


type Frame = HelloFrame | TapFrame | PingFrame | ReactFrame
_FRAME_ADAPTER = TypeAdapter[Frame](Annotated[Frame, Field(discriminator="type")])
_MAX_CONTAINERS = 32
# 90% of frames are this ping, so it skips parsing.
_VISIBLE_PING = PingFrame(type="ping", visible=True)
_VISIBLE_PING_TEXT = _VISIBLE_PING.model_dump_json()


def parse_frame(text: str) -> Frame:
    """Parse `text` as a frame, or raise `MalformedFrameError`."""
    if text == _VISIBLE_PING_TEXT:
        return _VISIBLE_PING
    if len(text) > MAX_FRAME_BYTES or text.count("{") + text.count("[") > _MAX_CONTAINERS:
        raise MalformedFrameError
    try:
        # Pydantic's JSON parser would reject a lone surrogate, as in a truncated name.
        payload = json.loads(text, object_hook=replace_surrogates_in_values)
        return _FRAME_ADAPTER.validate_python(payload)
    except ValueError:
        raise MalformedFrameError from None
