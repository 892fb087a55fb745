import hashlib
import socket

import pytest

import humanrt
from humanrt.downloads import cache_folder, fetch

CONTENT = b"0123456789" * 1000
FILES = {f"host.test/data/{name}": hashlib.sha256(CONTENT).hexdigest() for name in "abc"}


@pytest.fixture
def served(server):
    for file in FILES:
        (server.root / file).parent.mkdir(parents=True, exist_ok=True)
        (server.root / file).write_bytes(CONTENT)
    return server


def cached_files():
    return [path for path in cache_folder().rglob("*") if path.is_file()]


def test_files_are_downloaded_once_and_again_only_if_damaged(served):
    root = fetch("them", FILES, "")
    fetch("them", FILES, "")
    assert sorted(served.requests) == [f"/{file}" for file in FILES]
    (root / "host.test/data/b").write_bytes(b"damaged")
    fetch("them", FILES, "")
    assert served.requests[3:] == ["/host.test/data/b"]
    assert [path.read_bytes() for path in cached_files()] == [CONTENT] * 3


def test_a_download_cut_short_is_named_and_not_kept(served):
    served.cut_short = True
    with pytest.raises(humanrt.InputError, match="cut short"):
        fetch("them", FILES, "")
    assert cached_files() == []
    served.cut_short = False
    assert (fetch("them", FILES, "") / "host.test/data/a").read_bytes() == CONTENT


def test_checksums_apply_to_a_mirror_folder(served, monkeypatch):
    monkeypatch.setenv("HUMANRT_MIRROR", str(served.root))
    (served.root / "host.test/data/a").write_bytes(CONTENT[:-1])
    with pytest.raises(humanrt.InputError, match="does not match its checksum"):
        fetch("them", FILES, "")
    assert cached_files() == []


def test_a_mirror_that_lacks_a_file_is_named(server):
    with pytest.raises(humanrt.InputError, match=r"HTTP 404.*HUMANRT_MIRROR"):
        fetch("them", FILES, "")


def test_with_no_network_the_message_names_the_demo_and_the_mirror(monkeypatch):
    monkeypatch.delenv("HUMANRT_MIRROR")
    with socket.socket() as deaf:  # a proxy on loopback that accepts nothing
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "nowhere.test")
        with pytest.raises(humanrt.InputError, match=r'no network.*HUMANRT_MIRROR.*data="demo"'):
            humanrt.load_study("delorme2004")
