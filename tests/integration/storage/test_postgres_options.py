"""Each libpq option and PG* variable is applied or rejected, against a real server with TLS."""

import os
import shutil

import certifi
import pytest

from bot.core.network import get_ssl_context
from bot.storage.postgres import ConnectError, connect
from bot.storage.postgres_options import build_connect_arguments
from tests.support.postgres import PASSWORD, USER

UNRELATED_CA = certifi.where()
USES_TLS_QUERY = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


@pytest.fixture(autouse=True)
def clean_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def server_ca(postgres):
    with postgres.enable_tls() as certificate:
        yield certificate


@pytest.fixture
def url(postgres, server_ca):
    return postgres.get_url("postgres")


@pytest.fixture
def trust_server_certificate(server_ca, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(server_ca))
    get_ssl_context.cache_clear()
    yield
    get_ssl_context.cache_clear()


async def fetch_value(url, query=USES_TLS_QUERY):
    connection = await connect(url, None)
    try:
        return await connection.fetchval(query)
    finally:
        connection.terminate()


async def get_error(url):
    with pytest.raises(ConnectError) as error:
        await fetch_value(url)
    assert PASSWORD not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("options", ["", "sslmode=require", "channel_binding=require"])
async def test_sslrootcert_verifies_the_server(url, server_ca, options):
    assert await fetch_value(f"{url}?sslrootcert={server_ca}&{options}")
    assert "not trusted" in await get_error(f"{url}?sslrootcert={UNRELATED_CA}&{options}")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("sslrootcert=missing.crt", "PGSSLROOTCERT) names no readable file"),
        (f"sslrootcert={__file__}", "not valid PEM"),
        ("sslrootcert=system", "not trusted"),
        ("sslrootcert=system&sslmode=disable", "add sslmode=verify-full"),
        (f"sslrootcert={UNRELATED_CA}&sslmode=prefer", "add sslmode=verify-full"),
        ("channel_binding=require", "add sslrootcert=FILE"),
        ("channel_binding=require&sslmode=require", "add sslrootcert=FILE"),
        ("channel_binding=require&sslmode=allow", "add sslmode=verify-full"),
        ("channel_binding=required", "PGCHANNELBINDING) must be one of"),
        (f"sslcrl={UNRELATED_CA}", "not trusted"),
        ("sslcert=missing.crt", "PGSSLCERT) names no readable file"),
        ("gssencmode=require", "PGGSSENCMODE) must be one of"),
        ("connect_timeout=soon", "PGCONNECT_TIMEOUT) must be"),
        ("service=missing", "PGSERVICE) names no valid section"),
        ("sslmode", "malformed"),
        ("dbname=template1", "sets dbname both"),
        ("user=other", "sets user both"),
        ("host=localhost", "sets host both"),
        ("port=1", "sets port both"),
    ],
)
async def test_an_option_that_cannot_be_satisfied_is_rejected(url, options, expected):
    assert expected in await get_error(f"{url}?{options}")


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        ("PGSSLROOTCERT", UNRELATED_CA, "not trusted"),
        ("PGSSLROOTCERT", "system", "not trusted"),
        ("PGCHANNELBINDING", "require", "not trusted"),
        ("PGGSSENCMODE", "require", "PGGSSENCMODE"),
        ("PGHOSTADDR", "127.0.0.1", "PGHOSTADDR"),
        ("PGREQUIREAUTH", "scram-sha-256", "PGREQUIREAUTH"),
        ("PGREQUIREPEER", "postgres", "PGREQUIREPEER"),
        ("PGSSLCERTMODE", "require", "PGSSLCERTMODE"),
        ("PGSSLCRLDIR", "crls", "PGSSLCRLDIR"),
        ("PGSERVICE", "missing", "PGSERVICE"),
    ],
)
async def test_a_variable_that_cannot_be_satisfied_is_rejected(
    url, monkeypatch, variable, value, expected
):
    monkeypatch.setenv(variable, value)
    assert expected in await get_error(url)


async def test_channel_binding_also_verifies_the_host_name(url, server_ca):
    localhost_url = f"{url.replace('127.0.0.1', 'localhost')}?sslrootcert={server_ca}"
    assert await fetch_value(localhost_url)
    assert "not for the URL's host" in await get_error(f"{localhost_url}&channel_binding=require")


async def test_channel_binding_is_rejected_on_a_unix_socket(tmp_path):
    assert "Unix" in await get_error(f"postgresql:///x?host={tmp_path}&channel_binding=require")


async def test_channel_binding_uses_the_default_root_file(url, server_ca, tmp_path):
    (tmp_path / ".postgresql").mkdir()
    shutil.copy(server_ca, tmp_path / ".postgresql" / "root.crt")
    assert await fetch_value(f"{url}?channel_binding=require")


@pytest.mark.usefixtures("trust_server_certificate")
async def test_a_hosted_url_connects_unchanged_if_the_system_trusts_the_server(url):
    assert await fetch_value(f"{url}?sslmode=require&channel_binding=require&keepalives=1")


@pytest.mark.usefixtures("trust_server_certificate")
async def test_sslrootcert_system_keeps_the_other_tls_options(url):
    url += "?sslrootcert=system&ssl_max_protocol_version=TLSv1.2"
    assert await fetch_value(url, USES_TLS_QUERY.replace("ssl FROM", "version FROM")) == "TLSv1.2"


async def test_sslmode_disable_in_the_url_overrides_a_root_in_the_environment(url, monkeypatch):
    monkeypatch.setenv("PGSSLROOTCERT", UNRELATED_CA)
    assert await fetch_value(f"{url}?sslmode=disable") is False


async def test_the_url_overrides_the_service_which_overrides_variables(url, tmp_path, monkeypatch):
    query = "SHOW application_name"
    assert await fetch_value(url, query) == "durakdos"
    monkeypatch.setenv("PGAPPNAME", "variable")
    assert await fetch_value(url, query) == "variable"
    (tmp_path / ".pg_service.conf").write_text("[bot]\napplication_name=service\n")
    monkeypatch.setenv("PGSERVICE", "bot")
    assert await fetch_value(url, query) == "service"
    assert await fetch_value(f"{url}?application_name=url", query) == "url"


async def test_pgoptions_reaches_the_server(url, monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c search_path=cards")
    assert await fetch_value(url, "SHOW search_path") == "cards"


async def test_port_and_dbname_options_complete_the_address(postgres, monkeypatch):
    monkeypatch.setenv("PGPORT", "invalid")  # Read only if the port option is ignored.
    url = f"postgresql://{USER}:{PASSWORD}@127.0.0.1/?port={postgres.port}&dbname=postgres"
    assert await fetch_value(url, "SELECT current_database()") == "postgres"


def test_pgrequiressl_requires_tls(monkeypatch):
    monkeypatch.setenv("PGREQUIRESSL", "1")
    assert "sslmode=require" in build_connect_arguments("postgresql://127.0.0.1/x")["dsn"]


@pytest.mark.parametrize(
    ("options", "expected"), [("", 5), ("connect_timeout=30", 30), ("connect_timeout=0", None)]
)
def test_connect_timeout_sets_the_timeout(options, expected):
    assert build_connect_arguments(f"postgresql://127.0.0.1/x?{options}")["timeout"] == expected
