"""Makes deals, table ids and invitation codes deterministic."""

from types import SimpleNamespace


def build_seeded_secrets(rng):
    """Return a replacement for the `secrets` module that draws from `rng`."""
    return SimpleNamespace(
        token_hex=lambda size: rng.randbytes(size).hex(),
        choice=rng.choice,
        randbelow=rng.randrange,
    )
