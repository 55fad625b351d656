"""The chat bot around the engine."""

import os

# OpenBLAS starts one thread per core when NumPy is imported, and the networks are too small to
# gain from them. Spawned worker processes inherit the limit.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
