"""Small files of each format, and a web server of the test's own."""

import io
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import docx

PNG = b"\x89PNG\r\n\x1a\n" + bytes(64)
WAV = b"RIFF\x24\0\0\0WAVEfmt " + bytes(28)


def pdf(*pages, stream=None):
    """A page is a text, or a list of texts, each after its x and y. One with no words stands for a scanned one."""
    objects = [b"<< /Type /Catalog /Pages 2 0 R >>", b"", b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"]
    for words in pages:
        placed = [(72, 720, words)] if words and isinstance(words, str) else words
        packed = stream or zlib.compress(
            b"".join(b"BT /F1 12 Tf %d %d Td (%s) Tj ET " % (x, y, s.encode()) for x, y, s in placed)
        )
        objects.append(b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(packed), packed))
        page = b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >>"
        objects.append(page + b" /Contents %d 0 R >>" % len(objects))
    kids = b" ".join(b"%d 0 R" % number for number in range(5, len(objects) + 1, 2))
    objects[1] = b"<< /Type /Pages /Kids [%s] /Count %d >>" % (kids, len(pages))
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return (
        data + table + b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(data))
    )


def word_file():
    made, data = docx.Document(), io.BytesIO()
    made.core_properties.title = "Handbook"
    made.add_heading("Leave", 1)
    made.add_paragraph("Everyone has ").add_run("thirty days.").bold = True
    made.add_paragraph("Ask first", style="List Bullet")
    made.add_heading("Travel", 1)
    for cell, text in zip(made.add_table(1, 2).rows[0].cells, ("Lisbon", "train"), strict=True):
        cell.text = text
    made.save(data)
    return data.getvalue()


class Site:
    """`pages` has, by path, a status, headers and a body. `asked` has each request's path and headers."""

    def __init__(self, tls=None):
        self.pages, self.asked = {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.asked.append((self.path, dict(self.headers)))
                status, headers, body = site.pages.get(self.path, (404, {}, b""))
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_port

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
