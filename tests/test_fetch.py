"""Against a mock of Zenodo's records API on the loopback interface, and nothing else."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import pytest

from woodlib.errors import WoodlibError
from woodlib.fetch import fetch_congo

RECORD = "/api/records/6611733"


class Zenodo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path not in self.server.pages:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.server.pages[self.path])))
        self.end_headers()
        self.wfile.write(self.server.pages[self.path])

    def log_message(self, *_):
        pass


@pytest.fixture
def zenodo(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Zenodo) as server:
        server.url, server.pages, server.asked = f"http://127.0.0.1:{server.server_port}", {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def publish(server, files, form="key"):
    entries = []
    for name, content in files.items():
        path, md5 = f"{RECORD}/files/{quote(name)}/content", hashlib.md5(content).hexdigest()
        server.pages[path] = content
        entries.append(
            {"key": name, "checksum": f"md5:{md5}", "links": {"self": server.url + path}}
            if form == "key"
            else {"filename": name, "checksum": md5}
        )
    server.pages[RECORD] = json.dumps({"id": 6611733, "files": entries}).encode()


def zipped(name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, b"pixels")
    return stream.getvalue()


def tarred(name):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo(name))
    return stream.getvalue()


@pytest.mark.parametrize("form", ["key", "filename"])
def test_files_arrive_unpacked_and_only_once(zenodo, tmp_path, form):
    files = {"wood 1.zip": zipped("Oak/a.png"), "more.tar.gz": tarred("b.png"), "notes.txt": b"hi"}
    publish(zenodo, files, form)
    assert "woodlib manifest" in fetch_congo(tmp_path, base_url=zenodo.url)
    assert (tmp_path / "wood 1/Oak/a.png").read_bytes() == b"pixels"
    assert {path.name for path in tmp_path.iterdir()} == {*files, "wood 1", "more"}
    (tmp_path / "more/b.png").write_text("retouched")
    zenodo.asked.clear()
    fetch_congo(tmp_path, base_url=f"{zenodo.url}/api/")
    assert zenodo.asked == [RECORD]
    assert (tmp_path / "more/b.png").read_text() == "retouched"


def test_a_damaged_download_is_discarded_and_the_next_run_goes_on(zenodo, tmp_path):
    publish(zenodo, {"a.txt": b"a", "b.txt": b"b"})
    zenodo.pages[f"{RECORD}/files/b.txt/content"] = b"?"
    with pytest.raises(WoodlibError, match="b.txt arrived damaged"):
        fetch_congo(tmp_path, base_url=zenodo.url)
    assert [path.name for path in tmp_path.iterdir()] == ["a.txt"]
    del zenodo.pages[f"{RECORD}/files/b.txt/content"]
    with pytest.raises(WoodlibError, match=r"b.txt could not be downloaded \(404"):
        fetch_congo(tmp_path, base_url=zenodo.url)
    publish(zenodo, {"a.txt": b"a", "b.txt": b"b"})
    fetch_congo(tmp_path, base_url=zenodo.url)
    assert (tmp_path / "b.txt").read_bytes() == b"b"
    assert zenodo.asked.count(f"{RECORD}/files/a.txt/content") == 1


def test_a_users_file_is_not_replaced(zenodo, tmp_path):
    publish(zenodo, {"notes.txt": b"theirs"})
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(WoodlibError, match="holds notes.txt"):
        fetch_congo(tmp_path, base_url=zenodo.url)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"../a.txt": b"a"}, "no plain file name"),
        ({"a.tgz": tarred("../../../a.txt")}, "cannot be unpacked"),
        ({"a.zip": b"no zip"}, "cannot be unpacked"),
        ({}, "lists no files"),
    ],
)
def test_a_bad_record_leaves_nothing_unpacked(zenodo, tmp_path, files, message):
    publish(zenodo, files)
    with pytest.raises(WoodlibError, match=message):
        fetch_congo(tmp_path / "congo", base_url=zenodo.url)
    assert {path.name for path in tmp_path.rglob("*")} <= {"congo", *files}


@pytest.mark.parametrize(("page", "message"), [(None, "404"), (b"<html>", "Zenodo record")])
def test_another_site_gets_a_clear_message(zenodo, tmp_path, page, message):
    if page:
        zenodo.pages[RECORD] = page
    with pytest.raises(WoodlibError, match=message):
        fetch_congo(tmp_path, base_url=zenodo.url)
