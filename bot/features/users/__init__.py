"""People and chats: identity, settings, web sessions and erasure."""
