import pytest

from bot.adapters.discord.markup import build_edit_options, build_post_options, escape_markdown
from bot.core import (
    BoldLine,
    Button,
    ButtonStyle,
    Channel,
    File,
    PrivateScreen,
    PublicScreen,
    Span,
    User,
)

ANN = User("discord", "7")
CHANNEL = Channel("discord", "1", "2")
LINK = "https://discord.com/channels/1/2"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("_a_ *b* ~~c~~ ||d|| `e`", r"\_a\_ \*b\* \~\~c\~\~ \|\|d\|\| \`e\`"),
        ("[a](b) [c](d)", r"\[a](b) \[c](d)"),
        ("<@7> <@&7> <#2> <t:0:R> </play:3>", r"\<@7> \<@&7> \<#2> \<t\:0:R> \</play:3>"),
        ("@everyone @here @ann", "@\u200beveryone @\u200bhere @ann"),
        ("# a\n-# b\n> c\n - d\n1. e", "\\# a\n\\-# b\n\\> c\n \\- d\n1\\. e"),
        (":smile: \\", r"\:smile: \\"),
        ("🔴# + 🔵3 on 🟢5: 10♥, 1.5 - 2", "🔴# + 🔵3 on 🟢5: 10♥, 1.5 - 2"),
        ("See https://t.me/a_bot?start=j_A1.", "See <https://t.me/a_bot?start=j_A1>."),
    ],
)
def test_escape_neutralizes_markdown_and_mentions(text, expected):
    assert escape_markdown(text) == expected


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Durak · #cards", f"**[Durak · #cards](<{LINK}>)**"),
        ("a_b", f"**a\\_b** [→](<{LINK}>)"),
        ("a](b)", f"**a](b)** [→](<{LINK}>)"),
        ("🃏 Durak", f"**🃏 Durak** [→](<{LINK}>)"),
    ],
)
async def test_title_with_special_characters_keeps_its_link(title, expected):
    assert (
        build_post_options(PrivateScreen(address=ANN, title=title, link=LINK), None)["content"]
        == expected
    )


def build_mention_screen(user, name, **content):
    line = f"{name} Go"
    return PublicScreen(
        address=CHANNEL, lines=(line,), spans=(Span(line, 0, len(name), user),), **content
    )


async def test_only_mentions_ping_and_screens_are_silent_by_default():
    silent_post = build_post_options(
        PublicScreen(address=CHANNEL, lines=(BoldLine("Hello"),)), None
    )
    assert (silent_post["content"], silent_post["silent"]) == ("**Hello**", True)
    assert silent_post["allowed_mentions"].to_dict() == {"parse": []}

    reminder = build_post_options(build_mention_screen(ANN, "Ann", should_notify=True), None)
    assert (reminder["content"], reminder["silent"]) == ("<@7> Go", False)
    assert reminder["allowed_mentions"].to_dict() == {"parse": [], "users": [7]}


async def test_user_on_other_platform_is_named_without_ping():
    screen = build_mention_screen(User("telegram", "7"), "_Ann")
    payload = build_post_options(screen, None)
    assert payload["content"] == "\\_Ann Go"
    assert payload["allowed_mentions"].to_dict() == {"parse": []}


async def test_text_over_content_limit_overflows_into_embed():
    lines = tuple(f"{number} " + "🔴" * 45 for number in range(40))
    payload = build_post_options(PrivateScreen(address=ANN, lines=lines), None)
    assert len(payload["content"].encode("utf-16-le")) // 2 <= 2000
    assert f"{payload['content']}\n{payload['embeds'][0].description}" == "\n".join(lines)


async def test_edit_replaces_attachments_embeds_and_components():
    text_edit = build_edit_options(PrivateScreen(address=ANN, lines=("Over",)), None)
    assert (
        text_edit["attachments"] == text_edit["embeds"] == text_edit["view"].to_components() == []
    )
    attachment_edit = build_edit_options(
        PrivateScreen(address=ANN, lines=("Here",), file=File("game.json", b"{}")), b"png"
    )
    assert [file.filename for file in attachment_edit["attachments"]] == ["table.png", "game.json"]


async def test_buttons_keep_row_layout_and_view_is_stopped():
    rows = (
        (Button("7♣", "a", style=ButtonStyle.GREEN), Button("8♣", "b", enabled=False)),
        (Button("x" * 99, url=LINK),),
    )
    view = build_post_options(PrivateScreen(address=ANN, lines=("Go",), rows=rows), None)["view"]
    (seven, eight), (link,) = (row["components"] for row in view.to_components())
    assert (seven["custom_id"], seven["style"], eight["disabled"]) == ("a", 3, True)
    assert (link["url"], len(link["label"])) == (LINK, 80)
    assert view.is_finished()
