"""Verifies the signed init data that Telegram passes to a Mini App."""

import hmac
import json
from urllib.parse import parse_qsl

from bot.core import User

MAX_AGE_SECONDS = 3600
_MAX_FIELDS = 30


def verify_init_data(init_data: str, bot_token: str, now: float) -> User | None:
    """Return the user in `init_data`, or None unless it is recent and signed for `bot_token`."""
    try:
        pairs = parse_qsl(init_data, True, True, errors="strict", max_num_fields=_MAX_FIELDS)
        fields = dict(pairs)
        check_string = "\n".join(f"{key}={value}" for key, value in sorted(pairs) if key != "hash")
        secret = hmac.digest(b"WebAppData", bot_token.encode(), "sha256")
        expected_hash = hmac.digest(secret, check_string.encode(), "sha256").hex()
        if not bot_token or not hmac.compare_digest(
            fields["hash"].encode(), expected_hash.encode()
        ):
            return None
        account_id, age = json.loads(fields["user"])["id"], now - int(fields["auth_date"])
    except ValueError, KeyError, TypeError:
        return None
    # A future `auth_date` is accepted, because it only means that the local clock is slow.
    return (
        User("telegram", str(account_id))
        if type(account_id) is int and age < MAX_AGE_SECONDS
        else None
    )
