"""The bot's processes limit BLAS to one thread."""

import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_importing_numpy_starts_no_thread():
    script = "import os, bot, numpy; print(len(os.listdir('/proc/self/task')))"
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert int(subprocess.check_output([sys.executable, "-c", script], env=environment)) == 1
