"""Each format, as a library that people use writes it."""

import io
import json
import zipfile
from datetime import date, datetime
from email.message import EmailMessage

import openpyxl
import pptx
import pytest
from PIL import Image, ImageDraw, ImageFont
from support import files

from rotulus.core.values.documents import Format, Unreadable
from rotulus.documents import chunking
from rotulus.documents.formats import detect, ocr, readers
from rotulus.documents.formats.sections import Options


def read(data, name=""):
    return readers.read_here(data, detect.of_file(data, name, ""), "", Options())


def saved(made, **options):
    made.save(data := io.BytesIO(), **options)
    return data.getvalue()


def zipped(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()


def opendocument(kind, body):
    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text", "table"))
    body = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {names}>{body}</office:document-content>",
        }
    )


def test_a_sheet_keeps_its_title_dates_and_merged_cells():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Harvest"
    rows = [
        ["Orchard report"],
        ["Farm", "Picked", "Crates", None],
        [None, None, "Apples", "Pears"],
        ["Hill", date(2031, 5, 17), 12, 0.1 + 0.2],
        [None, datetime.fromisoformat("2031-05-18T09:30"), 0, "#N/A"],
    ]
    for row, cells in enumerate(rows, 2):
        for column, cell in enumerate(cells, 2):
            sheet.cell(row, column, cell)
    for merged in ("B2:E2", "D3:E3", "B5:B6"):
        sheet.merge_cells(merged)
    book.create_sheet("Empty")
    [section] = read(saved(book)).sections
    assert (section.sheet, section.heading) == ("Harvest", "Orchard report")
    assert section.text.splitlines()[2:] == [
        "Farm | Picked | Crates Apples | Crates Pears",
        "Hill | 2031-05-17 | 12 | 0.3",
        "Hill | 2031-05-18 09:30:00 | 0 | #N/A",
    ]


def test_each_table_of_a_sheet_has_its_own_title_and_header():
    book = openpyxl.Workbook()
    for season in ("Spring", "Autumn"):
        for row in ([season], [None, "Figs", "Plums"], [], ["Hill", 1, 2], [], ["Vale", 3, 4], []):
            book.active.append(row)
    table = "| Figs | Plums\nHill | 1 | 2\nVale | 3 | 4"
    assert [one.text for one in read(saved(book)).sections] == [f"Spring\n\n{table}", f"Autumn\n\n{table}"]


def test_an_opendocument_sheet_keeps_its_merged_cells():
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    spanning = cell("Hill", 'table:number-rows-spanned="2"')
    rows = (cell("Farm") + cell("Crop"), spanning + cell("figs"), "<table:covered-table-cell/>" + cell("plums"))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    found = read(opendocument("spreadsheet", f'<table:table table:name="Farms">{table}</table:table>'))
    assert found.text == "Farm | Crop\nHill | figs\nHill | plums"


def test_slides_come_in_the_order_shown_with_their_notes():
    show = pptx.Presentation()
    for title in ("Later", "Sooner"):
        slide = show.slides.add_slide(show.slide_layouts[1])
        slide.shapes.title.text = title
    slide.notes_slide.notes_text_frame.text = "Mention the ferry."
    order = show.slides._sldIdLst
    order.insert(0, order[1])
    found = [(one.slide, one.heading, one.text) for one in read(saved(show)).sections]
    assert found == [(1, "Sooner", "Sooner\n\nNotes: Mention the ferry."), (2, "Later", "Later")]


def test_opendocument_text_epub_rtf_and_notebooks_give_their_text_and_no_markup():
    note = "<text:note><text:note-citation>1</text:note-citation><text:p>At dawn.</text:p></text:note>"
    odt = opendocument("text", f'<text:h text:outline-level="2">Tides</text:h><text:p>Low<text:s/>water{note}</text:p>')
    assert read(odt).text == "## Tides\n\nLow water [At dawn.]"
    items = '<item id="a" href="a%20b.xhtml"/><item id="z" href="z.xhtml"/><itemref idref="z"/><itemref idref="a"/>'
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="in/book.opf"/></container>',
        "in/book.opf": f"<package><title>Tides</title>{items}</package>",
        "in/a b.xhtml": "<p>Second</p>",
        "in/z.xhtml": "<h1>First</h1>",
    }
    assert (read(zipped(book)).text, read(zipped(book)).title) == ("# First\n\nSecond", "Tides")
    rtf = rb"{\rtf1\ansi\ansicpg1251{\fonttbl{\f0 Arial;}}\'cc\'ee\'f0\'e5{\footnote Salt}\par 1\cell 2\cell\row}"
    assert read(rtf, "letter.doc").text == "Море Salt\n\n1 | 2"
    outputs = [{"data": {"image/png": "QUJD" * 50, "text/plain": ["42"]}}]
    cells = [{"cell_type": "markdown", "source": ["# Sum"]}, {"cell_type": "code", "source": "x", "outputs": outputs}]
    assert read(json.dumps({"cells": cells}).encode()).text == "# Sum\n\n```\nx\n```\n\n```\n42\n```"
    assert read(b"# A\n![map](data:image/png;base64," + b"QUJD" * 99 + b") end").text == "# A\n![map](data:) end"


def test_mail_is_decoded_and_its_attachments_are_read_or_reported():
    message = EmailMessage()
    message["Subject"], message["From"] = "Fähre", "Jörg <j@example.com>"
    message.set_content("See HTML.")
    message.add_alternative("<p>Die Fähre geht um neun.</p>", subtype="html", charset="latin-1", cte="base64")
    message.add_attachment(files.pdf("One.", "Timetable."), "application", "pdf", filename="times.pdf")
    message.add_attachment(b"\x7fELF" + bytes(99), "application", "octet-stream", filename="tool")
    found = read(message.as_bytes())
    assert found.title == "Fähre" and "An attachment was not read" in found.warning
    assert found.sections[0].text == "Subject: Fähre\nFrom: Jörg <j@example.com>\n\nDie Fähre geht um neun."
    assert found.sections[2][::2][:2] == ("Timetable.", 2) and found.sections[2].heading == "Fähre > times.pdf"
    box = b"".join(b"From a@b Mon Jan  1 10:00:00 2029\nSubject: %d\n\n>From here\n\n" % n for n in (1, 2))
    assert [(one.heading, one.text.split()[-2]) for one in read(box, "a.mbox").sections] == [
        ("1", "From"),
        ("2", "From"),
    ]


def test_a_note_that_opens_like_mail_stays_text():
    note = "Received: five crates\nFrom: Vigo\nDamaged: one\n\nCall them."
    assert read(note.encode(), "note.txt").text == note


def test_a_pdf_table_keeps_its_cells_apart_and_its_header_on_the_next_page():
    first = [(72, 700, "Port"), (200, 700, "Ships"), (240, 700, "Tonnes")]
    first += [(240, 685, "3,118,902"), (240, 670, "77"), (72, 685, "Vigo"), (72, 670, "Bari"), (226, 685, "4")]
    second = [(x, y, text) for y in (700, 685) for x, text in ((72, "Cork"), (226, "9"), (240, "15"))]
    assert [one.text for one in read(files.pdf(first, second)).sections] == [
        "Port | Ships | Tonnes\nVigo | 4 | 3,118,902\nBari |  | 77",
        "Port | Ships | Tonnes\nCork | 9 | 15\nCork | 9 | 15",
    ]


def test_a_pdf_in_columns_is_read_one_column_after_the_other():
    sides = ((50, "left"), (320, "right"))
    lines = [(x, 700 - 14 * n, f"This is line {n} of the column on the {side}") for n in range(6) for x, side in sides]
    assert [line.split()[-1] for line in read(files.pdf(lines)).text.splitlines() if line] == ["left"] * 6 + [
        "right"
    ] * 6


def scan(kind):
    image = Image.new("RGB", (900, 200), "white")
    ImageDraw.Draw(image).text((40, 70), "The ferry leaves at nine", "black", ImageFont.load_default(48))
    return saved(image, format=kind)


def test_a_scan_is_read_with_no_model(memory):
    assert memory.document(memory.add_document(scan("PDF")).id).content == "The ferry leaves at nine"


def test_without_ocr_a_scan_is_reported_with_the_command_that_installs_it(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    for kind, says in (("PDF", "were not read: 1."), ("PNG", "needs OCR")):
        warning = read(scan(kind)).warning
        assert says in warning and "install" in warning and "rapidocr" in warning


def test_a_reader_that_makes_no_progress_is_ended(monkeypatch):
    monkeypatch.setattr(readers, "STEP_SECONDS_MAX", 0.001)
    with pytest.raises(Unreadable, match="too much time"):
        readers.read(files.pdf("Slow."), Format.PDF)


def test_a_sheet_that_asks_for_too_much_memory_fails():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "corner"
    with pytest.raises(Unreadable, match="Cell limit"):
        readers.read(saved(book), Format.SPREADSHEET)


def test_code_is_cut_at_its_definitions_and_names_them():
    methods = "".join(f"    @cached\n    def step{n}(self):\n" + "        work()\n\n" * 40 for n in range(3))
    pieces = chunking.pieces(
        f"class Ferry:\n{methods}// Docks.\nfunc (f *F) Dock() {{\n" + "\tx()\n" * 150, Format.CODE
    )
    assert [piece.heading for piece in pieces] == ["Ferry", "Ferry.step1", "Ferry.step2", "Dock"]
    assert [piece.text.split()[0] for piece in pieces] == ["class", "@cached", "@cached", "//"]


@pytest.mark.parametrize("name", ["a.log", "a.py"])
@pytest.mark.parametrize(
    "codec, text",
    [
        ("shift_jis", "船は朝九時に港を出発します。切符は窓口で買ってください。"),
        ("gbk", "渡轮每天早上九点从港口出发，请在窗口购买船票。"),
        ("cp1250", "Přívoz odjíždí každé ráno v devět hodin, jízdenky se kupují u přepážky."),
        ("cp1251", "Паром отходит каждое утро в девять часов, билеты продаются в кассе."),
    ],
)
def test_a_legacy_encoding_and_a_lone_private_tag_lose_nothing(memory, name, codec, text):
    text = f"x = '<private>'\ny = '<Private>'\nz = '{text}'\n"
    assert memory.document(memory.add_document(text.encode(codec), name=name, learn=False).id).content == text
