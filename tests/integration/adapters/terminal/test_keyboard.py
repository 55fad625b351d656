import io
import os

import pytest

from bot.adapters.terminal import InputReader


def create_piped_keyboard(content):
    return InputReader(io.TextIOWrapper(io.BytesIO(content)))


async def read_all_lines(keyboard):
    return [line.text async for line in iterate_lines(keyboard)]


async def iterate_lines(keyboard):
    while line := await keyboard.read_line():
        yield line


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
async def test_utf8_is_read_with_any_line_ending_and_an_optional_bom(encoding, line_ending):
    script = ["attack ۷ دل", "", "взять"] * 500
    assert (
        await read_all_lines(create_piped_keyboard(line_ending.join(script).encode(encoding)))
        == script
    )


async def test_a_leading_nul_does_not_change_the_encoding():
    assert await read_all_lines(create_piped_keyboard(b"\0\nhint\n")) == ["\0", "hint"]


async def test_invalid_bytes_and_oversized_line_do_not_affect_other_lines():
    content = b"hint\n\xff\xc3\n" + b"x" * 1_000_000 + b"\ntake\n"
    assert await read_all_lines(create_piped_keyboard(content)) == [
        "hint",
        "\ufffd\ufffd",
        "x" * 1000,
        "take",
    ]


async def test_input_is_empty_only_after_eof_without_lines():
    assert await create_piped_keyboard(b"").is_empty_pipe(10)
    assert await create_piped_keyboard(b"\xef\xbb\xbf").is_empty_pipe(10)
    assert await InputReader(None).is_empty_pipe(10)
    assert not await create_piped_keyboard(b"\n").is_empty_pipe(10)
    read_fd, write_fd = os.pipe()
    with os.fdopen(read_fd) as pipe:
        keyboard = InputReader(pipe)
        assert not await keyboard.is_empty_pipe(0.01)
        os.close(write_fd)
        assert await keyboard.is_empty_pipe(10)
