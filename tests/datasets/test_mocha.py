import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import recordings as make

from skprim.datasets import fetch_mocha

RECORDING = {
    "ema": make.est_bytes(np.ones((500, 20)), names=make.MOCHA_NAMES),
    "wav": make.sphere_bytes(np.random.default_rng(0).integers(-99, 99, 16000)),
    "lab": make.label_text("mocha").encode(),
    "epg": b"",
}
FILES = {f"./v1/msak0_{n}.{kind}": raw for n in ("001", "118") for kind, raw in RECORDING.items()}


def archive(files):
    """A value that is a string makes a link to that path."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as tar:
        for name, contents in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(contents, str):
                member.type, member.linkname, contents = tarfile.SYMTYPE, contents, b""
            member.size = len(contents)
            tar.addfile(member, io.BytesIO(contents))
    return file.getvalue()


WHOLE = archive(FILES)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", len(self.server.body) + self.server.shortfall)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(requests=[], status=200, body=WHOLE, shortfall=0)
        url = f"http://127.0.0.1:{server.server_port}/mocha"
        server.fetch = lambda **more: fetch_mocha(data_home=tmp_path, base_url=url, **more)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_downloads_once_and_leaves_out_the_corrupt_recordings(server):
    with pytest.raises(OSError, match="download_if_missing"):
        server.fetch(download_if_missing=False)
    corpus = server.fetch(sha256=hashlib.sha256(WHOLE).hexdigest())
    assert (corpus.names, len(corpus.channels)) == (["msak0_001"], 14)
    again = server.fetch(exclude="*.wav")
    assert (again.names, again.mfcc) == (["msak0_001"], None)
    assert server.requests == ["/mocha/msak0_v1.1.tar.gz"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"status": 404}, "404"),
        ({"shortfall": 9}, "closed early"),
        ({"body": WHOLE[:-200]}, "not a whole"),
        ({"body": WHOLE[:-8] + bytes(8)}, "CRC"),
        ({"body": b"<html>Sign in</html>"}, "not a whole"),
        ({"body": archive({"README": b""})}, "no recordings"),
        ({"body": archive(FILES | {"../../../msak0_002.lab": b""})}, "outside its folder"),
    ],
)
def test_a_failed_download_leaves_nothing_and_can_be_repeated(server, tmp_path, fault, message):
    vars(server).update(fault)
    with pytest.raises(OSError, match=message):
        server.fetch()
    assert list(tmp_path.rglob("*")) == [tmp_path / "mocha"]
    vars(server).update(status=200, body=WHOLE, shortfall=0)
    assert len(server.fetch()) == 1


def test_a_wrong_checksum_is_refused(server):
    with pytest.raises(OSError, match="SHA-256"):
        server.fetch(sha256="0" * 64)


def test_links_in_the_archive_are_not_followed(server, tmp_path):
    (tmp_path / "outside").mkdir()
    links = {"v1": str(tmp_path / "outside"), "msak0_001.lab": str(tmp_path / "outside/x")}
    server.body = archive(links | FILES)
    assert len(server.fetch()) == 1
    assert not list((tmp_path / "outside").iterdir())
