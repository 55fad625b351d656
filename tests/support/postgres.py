"""Runs a private PostgreSQL server on loopback.

Import the `postgres` fixture, then call `postgres.create_database()` for the URL of an empty
database.
"""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

USER = "durakdos"
PASSWORD = "only-for-these-tests"


def find_bin_directory():
    """Return the directory that contains initdb, pg_ctl and psql, or None."""
    packaged_paths = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    path_match = shutil.which("initdb")
    for initdb in [Path(path_match).resolve(), *packaged_paths] if path_match else packaged_paths:
        if all(shutil.which(name, path=initdb.parent) for name in ("pg_ctl", "psql")):
            return initdb.parent
    return None


class PostgresServer:
    """A server that runs for the duration of a `with` block. All its methods are blocking."""

    def __init__(self, bin_directory):
        self._bin_directory = bin_directory
        self._database_numbers = itertools.count(1)
        # PostgreSQL refuses to run as root.
        self._owner = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None

    def __enter__(self):
        self._directory = Path(tempfile.mkdtemp(prefix="durakdos-postgres-"))
        self._data_directory = self._directory / "data"
        (self._directory / "password").write_text(PASSWORD)
        if self._owner:
            for path in (self._directory, self._directory / "password"):
                shutil.chown(path, self._owner)
        self.port = _find_free_port()
        options = f"-U {USER} --pwfile password -A password -E UTF8 --no-locale --no-sync"
        self._run_program("initdb", "-D", self._data_directory, *options.split())
        with (self._data_directory / "postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
                "unix_socket_directories = ''\nfsync = off\n"
            )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._directory)

    def get_url(self, name):
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def create_database(self):
        """Create an empty database and return its URL."""
        name = f"test_{next(self._database_numbers)}"
        self._run_program("psql", "-X", "-c", f"CREATE DATABASE {name}", self.get_url("postgres"))
        return self.get_url(name)

    def start(self):
        self._run_program(
            "pg_ctl", "start", "-D", self._data_directory, "-w", "-l", self._directory / "log"
        )

    def stop(self):
        if (self._data_directory / "postmaster.pid").exists():
            self._run_program("pg_ctl", "stop", "-D", self._data_directory, "-w", "-m", "fast")

    def restart(self):
        self.stop()
        self.start()

    @contextlib.contextmanager
    def run_pgbouncer(self, mode, **settings):
        """Run PgBouncer for this server. Yield a function that maps a URL to its pooled URL."""
        program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        if not program:
            _skip_or_fail("PgBouncer is not installed")
        port = _find_free_port()
        (self._directory / "users").write_text(f'"{USER}" "{PASSWORD}"\n')
        (self._directory / "pooler.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = users\npool_mode = {mode}\n"
            + "".join(f"{name} = {value}\n" for name, value in settings.items())
        )
        command = [program, "--quiet", "pooler.ini"]
        with subprocess.Popen(command, user=self._owner, cwd=self._directory) as process:
            try:
                while not _is_listening(port):
                    assert process.poll() is None, "PgBouncer did not start"
                    time.sleep(0.01)
                yield lambda url: url.replace(f":{self.port}/", f":{port}/")
            finally:
                process.kill()

    @contextlib.contextmanager
    def enable_tls(self):
        """Enable TLS and yield the path of the server's self-signed certificate for 127.0.0.1."""
        if not (openssl := shutil.which("openssl")):
            _skip_or_fail("openssl is not installed")
        self._run_program(
            openssl,
            *("req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=durakdos tests"),
            *("-addext", "subjectAltName=IP:127.0.0.1"),
            *(
                "-keyout",
                self._data_directory / "server.key",
                "-out",
                self._data_directory / "server.crt",
            ),
        )
        settings = self._data_directory / "postgresql.auto.conf"
        try:
            settings.write_text("ssl = on\n")
            self.restart()
            yield self._data_directory / "server.crt"
        finally:
            settings.write_text("")
            self.restart()

    def _run_program(self, program, *arguments):
        result = subprocess.run(
            [self._bin_directory / program, *arguments],
            user=self._owner,
            cwd=self._directory,
            env={name: value for name, value in os.environ.items() if not name.startswith("PG")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        if result.returncode:
            raise RuntimeError(f"{program} failed: {result.stdout}{result.stderr}")


def _find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _skip_or_fail(reason):
    if os.environ.get("REQUIRE_POSTGRES") == "1":
        pytest.fail(f"{reason}, and REQUIRE_POSTGRES=1")
    pytest.skip(reason)


@pytest.fixture(scope="session")
def postgres():
    bin_directory = find_bin_directory()
    if bin_directory is None:
        _skip_or_fail("PostgreSQL is not installed: no initdb on PATH or under /usr/lib/postgresql")
    with PostgresServer(bin_directory) as server:
        yield server
