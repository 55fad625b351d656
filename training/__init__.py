"""Self-play training of the networks in engine/ai/weights."""
