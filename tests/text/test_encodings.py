"""Files in legacy encodings are read rightly, and edited without changing the user's bytes."""

import codecs

import pytest

from rotulus.core.io.text_files import to_text
from rotulus.core.values.documents import Format
from rotulus.documents.formats import readers
from rotulus.project.context.block import BEGIN, END
from rotulus.project.context.marked_file import MarkedFile

TEXTS = [
    ("shift_jis", "データベースは金曜日に移行します。"),
    ("gbk", "我们在星期五迁移数据库。"),
    ("cp1250", "Spotkanie odbędzie się w środę."),
    ("cp1251", "Мы переносим базу данных в пятницу."),
    ("cp1252", "The café’s menu costs £5 – or €6."),
    ("utf-16", "Привет"),
    ("utf-16-be", "Zoë’s café"),
    ("utf-8", "é"),
    ("utf-8", "→"),
    ("utf-8", "\x1b[31mcafé\x1b(B\x1b[m"),
]


@pytest.mark.parametrize(("codec", "text"), TEXTS)
def test_a_short_text_is_read(codec, text):
    assert to_text(text.encode(codec)) == text


def test_the_whole_file_decides_its_encoding():
    text = "plain words\n" * 50_000 + "café"
    assert to_text(text.encode()) == text


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [("windows-1257", "cp1257", "ļ"), ("gb2312", "gbk", "镕"), ("iso-8859-1", "utf-8", "é"), ("zip", "utf-8", "é")],
)
def test_a_charset_that_a_server_states(charset, codec, text):
    assert readers.read(text.encode(codec), Format.TEXT, f"text/plain; charset={charset}").text == text


@pytest.mark.parametrize(
    ("own", "codec", "line"),
    [
        # The last character has two spellings, and Python would write the other one.
        ("データベースの移行の担当者は".encode("cp932") + b"\xfb\xfc\n", "cp932", "金曜日は移行しない"),
        ("Мы переносим базу данных в пятницу.\n".encode("cp1251"), "cp1251", "Цены в копейках"),
        (codecs.BOM_UTF16_BE + "Notes\n".encode("utf-16-be"), "utf-16", "Café 😀"),
        (b"Only ASCII so far.\n", "utf-8", "Café 😀"),
    ],
)
def test_a_block_is_written_in_the_files_encoding(tmp_path, own, codec, line):
    (path := tmp_path / "AGENTS.md").write_bytes(own)
    for block in (f"{BEGIN}\n- First\n{END}", f"{BEGIN}\n- {line}\n{END}"):
        path.write_bytes(data := MarkedFile(path).with_block(block))
        assert data.startswith(own) and block in data.decode(codec)
        assert MarkedFile(path).block == block
