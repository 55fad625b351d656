"""The web adapter's size, time and rate limits, per client and per network address."""

MAX_FRAME_BYTES = 8192
FRAMES_PER_SECOND, FRAME_BURST = 20, 60
MAX_UNSENT_BYTES = 128 * 1024  # queued per socket, in addition to the kernel's buffer
SEND_BUFFER_BYTES = 64 * 1024
HELLO_TIMEOUT_SECONDS = 5.0  # for the first frame
IDLE_TIMEOUT_SECONDS = 9.0  # The client pings every 2.5 seconds.

MAX_SOCKETS = 10_000
MAX_SOCKETS_PER_ADDRESS = 100
MAX_SOCKETS_PER_USER = 8
CONNECTIONS_PER_SECOND, CONNECTION_BURST = 2, 200  # per address
GUEST_REFILL_SECONDS, GUEST_BURST = 180, 30  # new guests per address
GLOBAL_GUESTS_PER_SECOND, GLOBAL_GUEST_BURST = 1, 5000
REACTION_REFILL_SECONDS, REACTION_BURST = 2, 3
