import os

import pytest
from hypothesis import given, settings, strategies as st

from opreg.errors import UserError
from opreg.files.text import read_text

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
FRAMES = (
    "name,n\n{},4\n",
    "Op Name,{}\nadd,1.5\n",
    "backend: ascendc\ndescription: {}\nformula: y = x * x\ndtypes: [fp16, fp32]\n",
)
WORDS = {
    **dict.fromkeys(UNICODE, ("", "尾块", "5 €", "μs", "déjà vu", "\u200b", "Привет", "😀")),
    "gbk": ("对齐", "精度", "形状", "名称", "按N轴切分", "边界值（空）", "，"),
    "gb18030": ("用例😀",),
    "cp1252": ("größe", "Task Duration(µs)", "café", "für", "“x”", "2×3"),
}


def read(folder, raw):
    (folder / "a.txt").write_bytes(raw)
    return read_text(folder, "a.txt", 2**20, "split it")


@pytest.mark.parametrize("encoding", WORDS)
def test_a_short_file_is_read_and_saved_again_as_it_was(tmp_path, encoding):
    for text in (frame.format(word) for frame in FRAMES for word in WORDS[encoding]):
        raw = text.replace("\n", "\r\n").encode(encoding)
        found = read(tmp_path, raw)
        assert (found.content, found.encode()) == (text, raw)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "utf-8") for text in ("", "n", "{}", "n\n1\n", "# coding: cp1252\né")),
        *(('[{"op": "Add"}]', encoding) for encoding in UNICODE),
        ("größe", "cp1252"),
        ("Task Duration(µs)", "cp1252"),
        ("用例", "gbk"),
    ],
)
def test_a_tiny_file(tmp_path, text, encoding):
    assert read(tmp_path, text.encode(encoding)).content == text


@pytest.mark.parametrize(("word", "encoding"), [("反双曲余弦", "gbk"), ("größe", "cp1252")])
def test_one_word_settles_a_longer_file(tmp_path, word, encoding):
    text = f"# {word}\n" + "formula: y = x * x\n" * 40
    assert read(tmp_path, text.encode(encoding)).content == text


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), max_size=30))
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, word):
    text = f"name\n{word}"
    assert read(tmp_path_factory.getbasetemp(), text.encode()).content == text


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (b"a: 1\nb: \x81\xff\n", "a.txt:2:4: this is not text in UTF-8"),
        (b"a: 1\nb: \x00\n\n", "a.txt:2:4: this is not text: it holds a NUL byte"),
        (b"\x7fELF\x02\x01\x01" + bytes(57), "this is not text"),
        (bytes(range(256)) * 4, "this is not text"),
        ("a: 1\n".encode("utf-16")[:-1], "this is not text"),
        (b"PK\x03\x04", "a.txt:1:1: this is a workbook"),
        (b" " * (2**20 + 1), "larger than the limit of 1 MiB\n  split it"),
    ],
    ids=range(7),
)
def test_what_is_no_text_is_refused_with_its_place(tmp_path, raw, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, raw)


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.txt")
    with pytest.raises(UserError, match="not a regular file"):
        read_text(tmp_path, "a.txt", 100, "")
