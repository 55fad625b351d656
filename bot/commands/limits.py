"""Limits on the size, age and rate of one user's requests."""

MAX_TEXT_LENGTH = 200
MAX_NAME_LENGTH = 128  # as stored; screens truncate further
MAX_COMMAND_AGE_SECONDS = 120.0  # older commands are stale and are ignored
INVITE_ATTEMPT_BURST, INVITE_ATTEMPT_SECONDS = 5, 120  # the rate limit for wrong invite codes
