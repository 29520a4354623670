"""What `-f` takes: files, folders, documents and addresses."""

import asyncio
import contextlib
import gzip
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from dummy_secrets import TOKEN
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from advpanel.errors import UsageError
from advpanel.material import web
from advpanel.material.files import read_files
from advpanel.material.targets import read_target
from advpanel.options import Target


def pdf(*pages, password=None):
    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer, output = PdfWriter(), io.BytesIO()
    for text in pages:
        page, content = writer.add_blank_page(300, 300), StreamObject()
        font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = entries(Font=entries(F=font))
        content.set_data(f"BT /F 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(output)
    return output.getvalue()


def docx(body):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", f'<document xmlns="urn:word">{body}</document>')
    return output.getvalue()


@pytest.fixture
def attach(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def attach(name, data):
        (tmp_path / name).write_bytes(data)
        return read_files([name]).files[name]

    return attach


def test_a_pdf_is_its_text_and_an_empty_page_is_marked(attach, tmp_path):
    text = attach("plan.pdf", pdf("Ship on Friday", "", "Then rest"))
    assert text.startswith("Ship on Friday\n\n[this page has no text") and "Then rest" in text
    change = read_target(Target(folder=tmp_path, paths=["plan.pdf"]))
    assert (change.kind, change.files[0].text) == ("plan", text)


def test_a_word_document_keeps_tables_and_accepts_tracked_changes(attach):
    cells = "<tc><p><r><t>Cost</t></r></p></tc><tc><p><r><t>5</t></r></p></tc>"
    runs = "<r><t>Ship </t></r><del><r><t>never</t></r></del><ins><r><t>now</t></r></ins>"
    assert (
        attach("a.docx", docx(f"<p>{runs}</p><tbl><tr>{cells}</tr></tbl>"))
        == "Ship now\nCost | 5 | \n"
    )


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.pdf", lambda: pdf("", "2"), "looks scanned"),
        ("a.pdf", lambda: pdf("Words")[:200], "damaged"),
        ("a.pdf", lambda: pdf("Words", password="x"), "needs a password"),
        ("a.docx", lambda: b"words", "not a Word document"),
        ("a.docx", lambda: docx(" " * 65 * 2**20), "unpacks to more"),
        ("a.txt", lambda: b"x" * 21 * 2**20, "limit of 20 MB"),
        ("a.bin", lambda: b"\x00\x01\xff", "not a text file"),
        (".env", lambda: b"A=1", "credentials"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(attach, capfd, name, make, message):
    with pytest.raises(UsageError, match=message):
        attach(name, make())
    assert capfd.readouterr().err == ""


def test_a_link_to_an_env_file_is_refused(tmp_path):
    (tmp_path / ".env").write_text("A=1")
    (tmp_path / "notes.txt").symlink_to(".env")
    with pytest.raises(UsageError, match="credentials"):
        read_files([tmp_path / "notes.txt"])


def test_a_folder_is_its_text_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app").mkdir()
    files = {
        "a.py": b"a\r\n",
        ".gitignore": b"*.log",
        "x.log": b"x",
        ".env": b"A=1",
        "b": b"\0",
        "c.pdf": b"x",
    }
    for name, data in files.items():
        (tmp_path / "app" / name).write_bytes(data)
    attached = read_files(["app"])
    assert attached.files == {"app/.gitignore": "*.log", "app/a.py": "a\n"}
    left = {each.path: each.source for each in attached.skipped}
    assert left == {"app/x.log": False, "app/.env": False, "app/b": False, "app/c.pdf": True}


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        page = "<title>Café</title><script>no()</script><p>One\n <b>two</b> &amp; three"
        page += "<pre> a\n  b</pre>"
        routes = {
            "/page": lambda: (
                200,
                {"Content-Type": "text/html; charset=latin-1"},
                page.encode("latin-1"),
            ),
            "/paper": lambda: (200, {}, pdf("A paper")),
            "/moved": lambda: (302, {"Location": "/page"}, b""),
            "/loop": lambda: (302, {"Location": "/loop"}, b""),
            "/file": lambda: (302, {"Location": "file:///no-such-file"}, b""),
            "/bomb": lambda: (
                200,
                {"Content-Type": "text/plain", "Content-Encoding": "gzip"},
                gzip.compress(b"x" * 21 * 2**20, 1),
            ),
            "/stall": lambda: (200, {}, self.rfile.read(1)),
        }
        status, headers, body = routes.get(self.path.partition("?")[0], lambda: (404, {}, b""))()
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_page_is_its_readable_text(site):
    async def inside_a_loop():
        return read_files([f"{site}/moved", f"{site}/paper"]).files

    prefix = "http_127.0.0.1_" + site.rpartition(":")[2]
    assert asyncio.run(inside_a_loop()) == {
        f"{prefix}_moved.txt": "Café\nOne two & three\n a\n  b\n",
        f"{prefix}_paper.txt": "A paper\n",
    }


def test_credentials_in_an_address_stay_out_of_its_name(site):
    (name,) = read_files([site.replace("//", "//ann:tulips@") + f"/page?t={TOKEN}"]).files
    assert "tulips" not in name and TOKEN[4:] not in name


@pytest.mark.parametrize(
    ("path", "message"),
    [("gone", "HTTP 404"), ("loop", "too many"), ("file", "not http"), ("bomb", "limit of 20 MB")],
)
def test_a_bad_address_is_refused(site, path, message):
    with pytest.raises(UsageError, match=message):
        read_files([f"{site}/{path}"])


def test_a_page_that_stalls_is_given_up(site, monkeypatch):
    monkeypatch.setattr(web, "DEADLINE", 0.2)
    with pytest.raises(UsageError, match="did not arrive"):
        read_files([f"{site}/stall"])
