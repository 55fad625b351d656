"""The version of the installed package, and the command that runs it."""

import sys
from pathlib import Path
lazy import shutil
lazy from importlib import metadata


def get_version() -> str:
    distribution = next(iter(metadata.distributions(name="durakdos")), None)
    return distribution.version if distribution else "(not installed)"


def get_program_path() -> str:
    """Return the command that runs this program, which after `make run` is not on the PATH."""
    script = shutil.which("durakdos", path=Path(sys.executable).parent)
    if not script:
        return "durakdos"
    if (path_script := shutil.which("durakdos")) and Path(path_script).samefile(script):
        return "durakdos"
    path, cwd = Path(script), Path.cwd()
    return str(path.relative_to(cwd) if cwd in path.parent.parents else path)
