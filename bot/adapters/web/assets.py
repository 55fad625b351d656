"""The web client's static files, read and compressed once."""

import gzip
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from bot.games.card_text import build_card_face
from bot.i18n import LANGUAGES, Translator
from bot.rendering.svg import build_sprite_sheet
from engine.cards import DOS_CARDS, DURAK_CARDS

_CONTENT_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}


class Asset(NamedTuple):
    content_type: str
    body: bytes
    gzip_body: bytes
    etag: str


@cache
def load_assets() -> dict[str, Asset]:
    """Return the assets keyed by URL path, without the leading slash."""
    contents = {
        file.name: file.read_bytes() for file in (files("bot.adapters.web") / "static").iterdir()
    }
    cards = (*DURAK_CARDS, *DOS_CARDS)
    faces = dict.fromkeys(
        build_card_face(card, Translator(language)) for language in LANGUAGES for card in cards
    )
    sprites = build_sprite_sheet(faces).encode()
    contents["index.html"] = contents["index.html"].replace(b"<!-- sprites -->", sprites)
    return {
        name.removesuffix("index.html"): Asset(
            _CONTENT_TYPES[extension],
            body,
            gzip.compress(body, mtime=0),
            f'W/"{sha256(body).hexdigest()[:16]}"',
        )
        for name, body in contents.items()
        if (extension := name.rpartition(".")[2]) in _CONTENT_TYPES
    }
