"""Screen digests, to detect that a message is up to date even after a restart."""

from hashlib import blake2b

from pydantic_core import to_json

from bot.core import Screen


def compute_digest(screen: Screen) -> int:
    """Return a hash of every field of `screen`, as a signed 64-bit integer.

    Unlike `hash`, it is the same in every process.
    """
    try:
        content = to_json(screen, bytes_mode="hex")
    except ValueError:  # not serializable: the screen is resent after a restart
        return hash(screen)
    return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)
