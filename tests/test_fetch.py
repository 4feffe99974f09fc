"""Against a mock of Zenodo's records API on the loopback interface, and nothing else."""

import hashlib
import io
import json
import os
import random
import shlex
import shutil
import ssl
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import product
from urllib.parse import quote

import pandas as pd
import pytest
from filelock import FileLock

import woodlib
from woodlib.collection import draft_manifest
from woodlib.errors import WoodlibError
from woodlib.fetch import fetch_congo

RECORD = "/api/records/6611733"
FILE = f"{RECORD}/files/a.bin/content"
CONTENT = random.Random(0).randbytes(1000)


class Zenodo(BaseHTTPRequestHandler):
    """`server.faults[path]` says what goes wrong with each of the next requests for a path."""

    def do_GET(self):
        server, wanted = self.server, self.headers["Range"]
        server.asked.append(self.path)
        server.agents.add(self.headers["User-Agent"])
        start = int(wanted.removeprefix("bytes=").removesuffix("-")) if wanted else 0
        if self.path == FILE:
            server.starts.append(start)
        fault = (server.faults.get(self.path) or [{}]).pop(0)
        if fault.get("hang_up"):
            return
        if self.path not in server.pages:
            return self.send_error(404)
        page, headers = server.pages[self.path], fault.get("headers", {})
        if "status" in fault:
            status, page = fault["status"], b"no"
        elif not wanted or server.ranges == "ignored":
            status = 200
        elif server.ranges == "refused" or start >= len(page):
            status, page = 403 if server.ranges == "refused" else 416, b"no"
        else:
            headers = {"Content-Range": f"bytes {start}-{len(page) - 1}/{len(page)}"}
            status, page = 206, page[start:]
        self.send_response(status)
        for header in (headers | {"Content-Length": len(page)}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(page[: fault.get("cut")])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr("woodlib.download.sleep", seconds.append)
    return seconds


@pytest.fixture
def zenodo(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Zenodo) as server:
        server.url, server.pages, server.asked = f"http://127.0.0.1:{server.server_port}", {}, []
        server.faults, server.agents, server.starts, server.ranges = {}, set(), [], "served"
        publish(server, {"a.bin": CONTENT})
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


def zipped(*names):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name in names:
            archive.writestr(name, b"pixels")
    return stream.getvalue()


def listing(folder):
    return {path.name for path in folder.iterdir()} - {".woodlib-lock"}


def tarred(name):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo(name))
    return stream.getvalue()


@pytest.mark.parametrize("form", ["key", "filename"])
def test_files_arrive_unpacked_and_only_once(zenodo, tmp_path, form):
    files = {"wood 1.zip": zipped("Oak/a.png"), "more.tar.gz": tarred("b.png"), "notes.txt": b"hi"}
    publish(zenodo, files, form)
    assert "wood 1.zip (unpacked into wood 1)" in fetch_congo(tmp_path, base_url=zenodo.url)
    assert (tmp_path / "wood 1/Oak/a.png").read_bytes() == b"pixels"
    assert listing(tmp_path) == {*files, "wood 1", "more"}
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
    assert listing(tmp_path) == {"a.txt"}
    del zenodo.pages[f"{RECORD}/files/b.txt/content"]
    with pytest.raises(WoodlibError, match=r"b.txt could not be downloaded: .*404"):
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
    assert {path.name for path in tmp_path.rglob("*")} <= {"congo", ".woodlib-lock", *files}


@pytest.mark.parametrize(("page", "message"), [(None, "404"), (b"<html>", "Zenodo record")])
def test_another_site_gets_a_clear_message(zenodo, tmp_path, page, message):
    del zenodo.pages[RECORD]
    if page:
        zenodo.pages[RECORD] = page
    with pytest.raises(WoodlibError, match=message):
        fetch_congo(tmp_path, base_url=zenodo.url)


def test_a_checksum_is_never_taken_for_a_path(zenodo, tmp_path):
    zenodo.pages[RECORD] = json.dumps({"files": [{"key": "a", "checksum": "md5:./a"}]}).encode()
    with pytest.raises(WoodlibError, match="Zenodo record"):
        fetch_congo(tmp_path, zenodo.url)


def test_an_address_without_a_scheme_is_not_retried(zenodo, tmp_path, waits):
    with pytest.raises(WoodlibError, match="Check the URL"):
        fetch_congo(tmp_path, zenodo.url.removeprefix("http://"))
    assert waits == []


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_an_untrusted_certificate_is_not_retried(zenodo, tmp_path, waits):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mock -keyout key -out cert"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    zenodo.get_request = lambda: (context.wrap_socket(zenodo.socket.accept()[0], True), None)
    with pytest.raises(WoodlibError, match="certificate is not trusted"):
        fetch_congo(tmp_path, zenodo.url.replace("http:", "https:"))
    assert waits == []


def test_every_request_names_woodlib(zenodo, tmp_path):
    zenodo.pages["/moved"] = CONTENT
    zenodo.faults[FILE] = [{"cut": 10}, {"status": 302, "headers": {"Location": "/moved"}}]
    fetch_congo(tmp_path, zenodo.url)
    assert zenodo.asked == [RECORD, FILE, FILE, "/moved"]
    assert zenodo.agents == {f"woodlib/{woodlib.__version__}"}


@pytest.mark.parametrize("path", [RECORD, FILE])
@pytest.mark.parametrize(
    ("fault", "wait"),
    [
        ({"status": 429, "headers": {"Retry-After": 37}}, 37),
        ({"status": 429, "headers": {"Retry-After": "soon"}}, 60),
        ({"status": 429}, 60),
        ({"status": 503, "headers": {"Retry-After": 5}}, 5),
        ({"status": 502}, 1),
        ({"hang_up": True}, 1),
        ({"cut": 10}, 1),
    ],
)
def test_a_passing_fault_is_waited_out_aloud(zenodo, tmp_path, waits, capsys, path, fault, wait):
    zenodo.faults[path] = [fault]
    fetch_congo(tmp_path, zenodo.url)
    assert (tmp_path / "a.bin").read_bytes() == CONTENT
    assert waits == [wait]
    assert f"Trying again in {wait} s" in capsys.readouterr().err


def test_retry_after_may_be_a_date(zenodo, tmp_path, waits):
    date = formatdate(time.time() + 300, usegmt=True)
    zenodo.faults[FILE] = [{"status": 429, "headers": {"Retry-After": date}}]
    fetch_congo(tmp_path, zenodo.url)
    assert waits == [pytest.approx(300, abs=20)]


@pytest.mark.parametrize("path", [RECORD, FILE])
@pytest.mark.parametrize(
    ("fault", "message", "retries"),
    [
        ({"status": 403}, r"refused \(403 Forbidden\)", 0),
        ({"status": 429, "headers": {"Retry-After": 3600}}, "limits requests.* in 60 minutes", 0),
        ({"status": 429, "headers": {"Retry-After": 0}}, "limits requests", 5),
        ({"status": 500}, "busy or down", 5),
        ({"hang_up": True}, "Check the network", 5),
    ],
)
def test_a_lasting_fault_is_called_what_it_is(
    zenodo, tmp_path, waits, path, fault, message, retries
):
    zenodo.faults[path] = [fault] * 20
    with pytest.raises(WoodlibError, match=message) as caught:
        fetch_congo(tmp_path, zenodo.url)
    assert ("Check the network" in str(caught.value)) == ("hang_up" in fault)
    assert waits == [1, 2, 4, 8, 16][:retries]


def test_a_download_goes_on_from_the_byte_reached_however_often_it_is_cut(zenodo, tmp_path):
    zenodo.faults[FILE] = [{"cut": 101}] * 9
    fetch_congo(tmp_path, zenodo.url)
    assert zenodo.starts == list(range(0, 1000, 101))
    assert (tmp_path / "a.bin").read_bytes() == CONTENT


def test_a_download_that_gets_no_further_is_given_up(zenodo, tmp_path):
    zenodo.ranges, zenodo.faults[FILE] = "ignored", [{"cut": 900}] * 20
    with pytest.raises(WoodlibError, match="connection failed"):
        fetch_congo(tmp_path, zenodo.url)
    assert len(zenodo.starts) == 6


@pytest.mark.parametrize(
    ("ranges", "left", "starts"),
    [
        ("served", CONTENT[:900], [900]),
        ("ignored", CONTENT[:900], [900]),
        ("refused", CONTENT[:900], [900, 0]),
        ("served", CONTENT, [1000]),
        ("served", CONTENT + b"more", [1004, 0]),
        ("served", bytes(900), [900, 0]),
    ],
    ids=["resumed", "range ignored", "range refused", "whole", "too long", "damaged"],
)
def test_a_later_run_uses_what_is_sound_of_an_earlier_one(zenodo, tmp_path, ranges, left, starts):
    zenodo.faults[FILE] = [{"cut": 900}] + [{"status": 403}] * 2
    with pytest.raises(WoodlibError, match="refused"):
        fetch_congo(tmp_path, zenodo.url)
    (part,) = (tmp_path / name for name in listing(tmp_path))
    assert part.read_bytes() == CONTENT[:900]
    part.write_bytes(left)
    zenodo.ranges, zenodo.starts = ranges, []
    fetch_congo(tmp_path, zenodo.url)
    assert zenodo.starts == starts
    assert listing(tmp_path) == {"a.bin"}
    assert (tmp_path / "a.bin").read_bytes() == CONTENT


def test_two_runs_do_not_write_to_one_folder(zenodo, tmp_path):
    with FileLock(tmp_path / ".woodlib-lock"), pytest.raises(WoodlibError, match="Another woodlib"):
        fetch_congo(tmp_path, zenodo.url)


def test_archives_that_cannot_be_unpacked_are_named_and_stop_no_other(zenodo, tmp_path):
    locked = bytearray(zipped("a.png"))
    locked[locked.index(b"PK\1\2") + 8] |= 1  # the flag for a password
    bad = {"a.zip": b"no", "b.zip": bytes(locked), "c.tgz": tarred("a.png")[:40], "d.7z": b"7z"}
    publish(zenodo, bad | {"good.zip": zipped("Afzelia bella/1.png")})
    with pytest.raises(WoodlibError, match="woodlib manifest") as caught:
        fetch_congo(tmp_path, zenodo.url)
    assert all(f"{name} cannot be unpacked" in str(caught.value) for name in bad)
    assert listing(tmp_path) == {*bad, "good.zip", "good"}


def publish_layout(server, layout, species=("Afzelia bella", "Lophira alata")):
    """One image of each plane of two trees of each species. The first level is the archive."""
    archives = {}
    planes = {"Transversal": "TS", "Tangential": "TLS", "Radial": "RLS"}
    for name, number, plane in product(species, (7, 12), planes):
        path = layout.format(
            name=name, name_=name.replace(" ", "_"), n=number, plane=plane, p=planes[plane]
        )
        archive, _, member = path.partition("/")
        archives.setdefault(f"{archive}.zip", []).append(member)
    publish(server, {name: zipped(*members) for name, members in archives.items()})


@pytest.mark.parametrize(
    ("layout", "has_trees"),
    [
        ("images/{name_}/Tw{n}/{plane}_1.tif", True),
        ("Wood_images/Wood_images/{name}/Tw {n}/{p}.png", True),
        ("{plane}/{name}/{name_}_Tw{n}.jpg", True),
        ("{name_}/Tw{n}-{p}{n}.jpg", True),
        ("all/{name_}_Tw{n}_{p}_2.5x.tif", True),
        ("all/{plane} sections/{n} {name} scan 1.tif", False),
        ("all/{name}/sample {n}/{plane}.tif", False),
        ("all {{x}}/{name}/$(echo {n}) it's_{p}.tif", False),
    ],
)
def test_the_suggested_pattern_labels_what_arrived(zenodo, tmp_path, layout, has_trees):
    publish_layout(zenodo, layout)
    report = fetch_congo(tmp_path, zenodo.url)
    assert "fits 12 of 12 images" in report
    assert ("Add {tree}" in report) != has_trees
    draft_manifest(tmp_path, shlex.split(report.splitlines()[-1])[4], tmp_path / "manifest.csv")
    table = pd.read_csv(tmp_path / "manifest.csv")
    assert set(table["species"]) == {"Afzelia bella", "Lophira alata"}
    assert table.value_counts(["species", "plane"]).tolist() == [2] * 6
    trees = {tree.replace(" ", "") for tree in table.get("tree", [])}
    assert trees == ({"Tw7", "Tw12"} if has_trees else set())


def test_other_species_are_taken_from_the_first_folders_that_differ(zenodo, tmp_path):
    publish_layout(zenodo, "{plane}/images/{name}/{n}.png", species=("Oak", "Ash"))
    assert "'{plane}/{}/{species}/{}'" in fetch_congo(tmp_path, zenodo.url)


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        (["Afzelia bella/TS.png", "Afzelia bella/RLS.png", "Afzelia bella/map.png"], "fits 2 of 3"),
        (["1.png", "2.png"], "No species can be read from paths such as 'a/1.png'"),
        (["inner.zip"], "holds no images"),
    ],
)
def test_what_no_pattern_fits_is_said(zenodo, tmp_path, members, advice):
    publish(zenodo, {"a.zip": zipped(*members)})
    assert advice in fetch_congo(tmp_path, zenodo.url)


@pytest.mark.skipif(os.name == "nt", reason="needs sh")
def test_the_suggested_command_works_when_pasted(zenodo, tmp_path):
    def shell(line):
        define = f'woodlib() {{ {shlex.quote(sys.executable)} -m woodlib "$@"; }}; '
        return subprocess.check_output(["sh", "-c", define + line], cwd=tmp_path, text=True)

    publish_layout(zenodo, "images/{name_}/Tw{n}/{plane}_1.tif")
    folder = "./-it's $HOME `pwd`"
    report = shell(f"woodlib fetch congo {shlex.quote(folder)} --base-url {zenodo.url}")
    assert "12 images of 2 species" in shell(report.splitlines()[-1])
    assert set(pd.read_csv(tmp_path / folder / "manifest.csv")["um_per_px"]) == {1.39}
