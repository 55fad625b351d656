"""Detection of duplicate requests, which any platform may deliver."""

from collections import OrderedDict
from hashlib import sha256

from bot.commands.request import Request
from bot.core import User

_MAX_SEEN_REQUESTS = 2000


def hash_request_id(request: Request) -> str:
    """Return the deduplication key that a table stores with a typed move.

    It is a hash, because `request.id` can contain the sender's user id.
    """
    return request.id and sha256(request.id.encode()).hexdigest()[:10]


class RequestDeduplicator:
    def __init__(self) -> None:
        self._seen_keys: OrderedDict[tuple[User, str], None] = OrderedDict()

    def is_duplicate(self, request: Request) -> bool:
        """Record `request`, and return whether this process has seen it before."""
        key = request.user, hash_request_id(request)
        if key in self._seen_keys:
            return True
        self._seen_keys[key] = None
        if len(self._seen_keys) > _MAX_SEEN_REQUESTS:
            self._seen_keys.popitem(last=False)
        return False
