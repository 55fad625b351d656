import os
import re
import tomllib
from pathlib import Path
from urllib.parse import quote

import pytest

from bot import i18n
from bot.config import Config, load
from bot.config.loader import format_env_name, iter_keys
from bot.config.schema import LANGUAGES
from bot.core.errors import ConfigError
from tests.support.paths import ROOT

EXAMPLE_PATH = ROOT / "config.example.toml"
TOKEN = "123456789:AAsecretSECRETsecretSECRETsecret_-12"
VALID_TOML = f'# بازی\nlanguage = "fa"\nturn_seconds = 90\n[telegram]\ntoken = "{TOKEN}"\n'
EXPECTED_CONFIG = Config(language="fa", turn_seconds=90, telegram={"token": TOKEN})


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.upper().startswith("DURAKDOS_"):
            monkeypatch.delenv(name)


def load_from_text(text):
    Path("config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load()


def get_load_error(text=""):
    with pytest.raises(ConfigError) as exc_info:
        load_from_text(text)
    message = str(exc_info.value)
    assert "\n" not in message
    assert "secret" not in message.lower()
    return message


def test_missing_default_file_loads_defaults():
    assert load() == Config()
    assert load().platforms == ()


def test_missing_explicit_file_is_rejected():
    with pytest.raises(ConfigError, match=r"other\.toml: there is no such"):
        load("other.toml")


def test_directory_as_config_path_is_rejected(tmp_path):
    with pytest.raises(ConfigError, match="cannot be read"):
        load(tmp_path)


def test_example_config_lists_every_key_default_and_variable():
    text = EXAMPLE_PATH.read_text(encoding="utf-8")
    example_keys = []
    for name, value in tomllib.loads(text).items():
        example_keys += [(name, key) for key in value] if isinstance(value, dict) else [(name,)]
    assert example_keys == list(iter_keys())
    assert re.findall(r"DURAKDOS_\w+", text) == [format_env_name(key) for key in iter_keys()]
    assert load_from_text(text) == Config()


def test_config_languages_match_catalogue_languages():
    assert tuple(i18n.LANGUAGES) == LANGUAGES


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_utf8_is_read_with_any_line_ending_and_an_optional_bom(bom, newline):
    assert load_from_text(bom + VALID_TOML.replace("\n", newline)) == EXPECTED_CONFIG


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1251"])
@pytest.mark.parametrize("text", ['database = "дурак.db"', "# дурак"])
def test_another_encoding_is_rejected_with_the_fix(text, encoding):
    assert "save it as UTF-8" in get_load_error(text.encode(encoding))


@pytest.mark.parametrize(
    "template", [" {} ", "'{}'", '"{}"', "“{}”", "\u200f{}\u200e", "{}\r\n", "\xa0{}", "bot{}"]
)
def test_token_is_stripped_of_quotes_whitespace_and_prefix(template, monkeypatch):
    monkeypatch.setenv("DURAKDOS_TELEGRAM__TOKEN", template.format(TOKEN))
    assert load().telegram.token.get_secret_value() == TOKEN


def test_case_and_digit_script_are_normalized():
    text = f'Language = "FA_ir"\nturn-seconds = "۹۰"\n[Telegram]\nTOKEN = " {TOKEN} "'
    assert load_from_text(text) == EXPECTED_CONFIG


def test_variable_overrides_one_key_and_keeps_rest_of_section(monkeypatch):
    monkeypatch.setenv("DURAKDOS_TURN_SECONDS", "0")
    monkeypatch.setenv("DURAKDOS_TELEGRAM__PROXY", "SOCKS5://127.0.0.1:1080/")
    config = load_from_text(VALID_TOML)
    assert (config.turn_seconds, config.language) == (0, "fa")
    assert config.telegram.proxy == "socks5://127.0.0.1:1080"
    assert config.platforms == ("telegram",)


def test_an_empty_variable_counts_as_unset(monkeypatch):
    monkeypatch.setenv("DURAKDOS_TELEGRAM__TOKEN", "")
    monkeypatch.setenv("DURAKDOS_TURN_SECONDS", "")
    assert load_from_text(VALID_TOML) == EXPECTED_CONFIG


def test_kubernetes_service_variables_are_ignored(monkeypatch):
    monkeypatch.setenv("DURAKDOS_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("DURAKDOS_PORT", "tcp://127.0.0.1:9090")
    monkeypatch.setenv("DURAKDOS_PORT_9090_TCP_PROTO", "tcp")
    assert load() == Config()


def test_non_breaking_spaces_are_treated_as_spaces():
    assert load_from_text(VALID_TOML.replace(" ", "\xa0")) == EXPECTED_CONFIG


def test_a_config_built_in_code_ignores_variables(monkeypatch):
    monkeypatch.setenv("DURAKDOS_TELEGRAM__TOKEN", TOKEN)
    assert Config().platforms == ()


@pytest.mark.parametrize("text", ["-100123,42", " -100123 ; ۴۲, 42", '["-100123", 42]'])
def test_allowed_chats_are_numbers_or_text(text, monkeypatch):
    assert load_from_text('allowed_chats = [-100123, "42"]').allowed_chats == ("-100123", "42")
    monkeypatch.setenv("DURAKDOS_ALLOWED_CHATS", text)
    assert load_from_text("").allowed_chats == ("-100123", "42")


@pytest.mark.parametrize("text", [",", " ", '""'])
def test_a_variable_without_ids_does_not_clear_allowed_chats(text, monkeypatch):
    monkeypatch.setenv("DURAKDOS_ALLOWED_CHATS", text)
    assert "DURAKDOS_ALLOWED_CHATS must list ids" in get_load_error("allowed_chats = [42]")
    monkeypatch.setenv("DURAKDOS_ALLOWED_CHATS", "[]")
    assert load_from_text("allowed_chats = [42]").allowed_chats == ()


def test_relative_database_path_resolves_against_config_directory(tmp_path, monkeypatch):
    config_path = tmp_path / "elsewhere" / "bot.toml"
    config_path.parent.mkdir()
    config_path.write_text('database = "cards.db"')
    assert load(config_path).database == str(config_path.parent / "cards.db")
    monkeypatch.setenv("DURAKDOS_DATABASE", "here.db")
    assert load(config_path).database == "here.db"


def test_relative_backup_path_resolves_against_config_directory(tmp_path, monkeypatch):
    config_path = tmp_path / "elsewhere" / "bot.toml"
    config_path.parent.mkdir()
    config_path.write_text('database = "postgresql://db/x"\n[backup]\nfolder = "copies"')
    assert load(config_path).backup.folder == str(config_path.parent / "copies")
    monkeypatch.setenv("DURAKDOS_BACKUP__FOLDER", "here")
    assert load(config_path).backup.folder == "here"


def test_a_token_enables_backups_beside_the_config_file(tmp_path):
    config_path = tmp_path / "elsewhere" / "bot.toml"
    config_path.parent.mkdir()
    config_path.write_text(VALID_TOML, encoding="utf-8")
    assert load(config_path).backup_directory == str(config_path.parent / "backups")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("[backup]\nkeep = 3", ""),
        ('[backup]\nfolder = "backups"', "backups"),
        (VALID_TOML + '[backup]\nfolder = ""', ""),
        (VALID_TOML + '[backup]\nfolder = "off"', ""),
        (VALID_TOML + '[backup]\nfolder = "./off"', "off"),
    ],
)
def test_backup_directory_is_empty_if_disabled_or_unset_without_a_token(text, expected):
    assert load_from_text(text).backup_directory == expected


@pytest.mark.parametrize(("value", "expected"), [("off", ""), ("False", ""), ("", "backups")])
def test_a_variable_disables_backups_with_off(value, expected, monkeypatch):
    monkeypatch.setenv("DURAKDOS_BACKUP__FOLDER", value)
    assert load_from_text(VALID_TOML).backup_directory == expected


@pytest.mark.parametrize("hours", ["1.5", '"1,5"', '" ۱٫۵"'])
def test_backup_hours_accepts_fractions(hours):
    assert load_from_text(f"[backup]\nhours = {hours}").backup.hours == 1.5


@pytest.mark.parametrize(
    "server", ["db/x", "db:5432/x?sslmode=require", "[::1]:5432", "/x?host=/a"]
)
@pytest.mark.parametrize("password", ["a@b", "12/ab", "a?b", "a#b", "[a]:b c", "100%", "a@b/c@d"])
def test_database_password_may_be_raw_or_percent_encoded(password, server):
    escaped = f"postgresql://me:{quote(password, safe='')}@{server}"
    for url in (f"postgresql://me:{password}@{server}", escaped):
        assert Config(database=url).database == escaped
        assert password in Config(database=url).get_secrets()


@pytest.mark.parametrize("url", ["db:5432/x?user=me@there", "me@db:5432/x?password=a@b", "/x"])
def test_url_without_userinfo_password_is_unchanged(url):
    assert Config(database=f"postgresql://{url}").database == f"postgresql://{url}"


def test_postgres_scheme_is_normalized_to_postgresql():
    assert load_from_text('database = "postgres://u:p@db/x"').database == "postgresql://u:p@db/x"


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('databse = "x"', "unknown key databse. Did you mean database?"),
        ("turn_second = 5", "Did you mean turn_seconds?"),
        (f'[telegram]\ntokn = "{TOKEN}"', "Did you mean token in [telegram]?"),
        (f'[discord]\nbot_token = "{TOKEN}"', "Did you mean token in [discord]?"),
        (f'[telegarm]\ntoken = "{TOKEN}"', "section [telegarm]. Did you mean [telegram]?"),
        (f'token = "{TOKEN}"', "token in [telegram] or token in [discord]?"),
        (f'telegram = "{TOKEN}"', "must be a section"),
        (f'[telegram]\n"{TOKEN}" = 1', "unknown key …"),
        ('[discord]\nlanguage = "ru"', "move language above the first [section]"),
        ("colour = 1", "Choose from: database, language"),
        ('language = "en"\nLanguage = "ru"', "language is set twice"),
        ('language = "en"\nlanguage = "ru"\n', "line 2: a key or section appears twice"),
        (f"[telegram]\ntoken = {TOKEN}", "line 2: not valid TOML"),
        (f'[telegram]\ntoken = "{TOKEN}', "line 2: not valid TOML"),
        ('database = "C:\\data\\x.db"', "'single quotes'"),
        (f'[telegram]\ntoken = "use {TOKEN}"', "token in [telegram] is not a token"),
        ("[discord]\ntoken = 5", "token in [discord] must be text"),
        ('[discord]\nproxy = "me:secret@host:1080"', "proxy in [discord] must be a URL"),
        ('[discord]\nproxy = "http://me:secret"', "proxy in [discord] must be a URL"),
        ('[telegram]\nproxy = "https://t.me/proxy?secret=ee"', "MTProto"),
        ('database = "mysql://me:secret@host/x"', "database must be a file's path or"),
        ('database = ""', "database must be"),
        ('language = "de"', "language must be one of en, fa, ru"),
        ("turn_seconds = -1", "turn_seconds must be a whole number"),
        ("turn_seconds = true", "turn_seconds must be a whole number"),
        ("turn_seconds = 1.5", "turn_seconds must be a whole number"),
        ('allowed_chats = ["@friends"]', "allowed_chats must list ids"),
        ("[backup]\nkeep = 0", "keep in [backup] must be a whole number from 1"),
        ("[backup]\nhours = 0", "hours in [backup] must be a number above 0"),
        ("[backup]\nhours = nan", "hours in [backup] must be a number above 0"),
        ('[backup]\nhours = "1,000"', "hours in [backup] must be a number above 0"),
        ('[backup]\nfolder = "s3://secret/x"', "must be a folder on this machine"),
        ('[backups]\nfolder = "x"', "Did you mean [backup]?"),
        ("[metrics]\nport = 70000", "port in [metrics] must be"),
        ('[metrics]\nhost = "localhost:9090"', "without a port"),
        pytest.param("#" * 2_000_000, "too large", id="huge"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_invalid_file_gives_one_line_error_without_secrets(text, expected_message):
    message = get_load_error(text)
    assert message.startswith("config.toml")
    assert expected_message in message


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("DURAKDOS_TELEGRAM_TOKEN", "Did you mean DURAKDOS_TELEGRAM__TOKEN?"),
        ("DURAKDOS_DISCORD__TOKN", "Did you mean DURAKDOS_DISCORD__TOKEN?"),
        ("DURAKDOS_DISCROD__TOKEN", "Did you mean DURAKDOS_DISCORD__TOKEN?"),
        ("DURAKDOS_TOKEN", "DURAKDOS_TELEGRAM__TOKEN or DURAKDOS_DISCORD__TOKEN?"),
        ("DURAKDOS_DATABASE_URL", "Did you mean DURAKDOS_DATABASE?"),
        ("DURAKDOS_TURN_SECONDS", "DURAKDOS_TURN_SECONDS must be a whole number"),
    ],
)
def test_invalid_variable_gives_one_line_error_without_secrets(name, expected_message, monkeypatch):
    monkeypatch.setenv(name, TOKEN)
    assert expected_message in get_load_error()


@pytest.mark.parametrize(
    ("guests", "without_token"), [("invited", "anyone"), ("anyone", "anyone"), ("nobody", "nobody")]
)
def test_guests_invited_becomes_anyone_without_token(guests, without_token):
    section = f'[web]\nguests = "{guests}"'
    assert load_from_text(section).guest_policy == without_token
    assert load_from_text(VALID_TOML + section).guest_policy == guests


def test_sslpassword_is_treated_as_secret():
    config = Config(database="postgresql://db/x?password=one&sslpassword=two")
    assert config.get_secrets() == {"one", "two"}


def test_printing_a_config_shows_no_secret():
    config = Config(
        database="postgresql://me:secret%401@db/x",
        telegram={"token": TOKEN, "proxy": "socks5://me:secret2@127.0.0.1:1080"},
    )
    assert "secret" not in f"{config} {config!r}"
    assert config.get_secrets() == {TOKEN, "secret%401", "secret@1", "secret2"}
