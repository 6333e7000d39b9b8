import os
import socket
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import kinlens
from kinlens.web.server import Server

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_cross_origin_requests_are_rejected(start_server, headers):
    client = start_server()
    assert client.send_request("GET", "/api/photos", headers=headers)[0] == 403
    assert client.send_request("POST", "/api/samples", headers=headers)[0] == 403
    assert client.send_request("GET", "/api/photos", headers={"Host": "localhost:80"})[:2] == (
        200,
        [],
    )


def test_responses_have_security_headers(start_server):
    status, _, headers = start_server().send_request(
        "GET", "/", headers={"Sec-Fetch-Site": "cross-site"}
    )
    assert (status, headers["Cache-Control"]) == (200, "no-store")
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_every_path_requires_the_token_of_this_run(start_server, album):
    client, other_url = start_server(album=album.path), urlsplit(start_server().url)
    origin, token = client.url.rstrip("/").rsplit("/", 1)
    payload = {"group": album.groups().groups[0].id}
    for prefix in ("/", other_url.path, f"/{token[:-1]}/", "/%C3%A9/"):
        stranger = type(client)(origin + prefix)
        for path in ("/", "/js/main.js", "/api/setup", "/api/album/faces/1/thumbnail"):
            assert stranger.send_request("GET", path)[0] == 403
        status, body, _ = stranger.send_request("POST", "/api/album/forget", payload)
        assert (status, token in body["error"]) == (403, False)
    assert album.summary().faces == 6
    assert "Set-Cookie" not in client.send_request("GET", "/")[2]


def test_browser_is_launched_without_the_token(invoke_cli, monkeypatch, page):
    launched = []

    def open_in_browser(server):
        (thread := threading.Thread(target=run_server, args=[server])).start()
        try:
            page.goto(Path(launched[0]).as_uri())
            page.wait_for_url(server.url)
            page.get_by_role("button", name="Create album").wait_for()
        finally:
            server.stop()
            thread.join()
        assert urlsplit(server.url).path.strip("/") not in launched[0]
        assert Path(launched[0]).parent.stat().st_mode & 0o077 == 0

    run_server = Server.run
    monkeypatch.setattr("click.launch", launched.append)
    monkeypatch.setattr(Server, "run", open_in_browser)
    invoke_cli("serve", "--port", 0, "--browser")
    assert not Path(launched[0]).exists()


def test_serve_creates_a_missing_album(invoke_cli, monkeypatch, tmp_path):
    monkeypatch.setattr(Server, "run", lambda _: None)
    invoke_cli("serve", "--port", 0, "--album", tmp_path / "new.kinlens")
    assert kinlens.open_album(tmp_path / "new.kinlens", create=False).summary().photos == 0


def test_key_of_a_replaced_album_is_rejected(start_server, album, tmp_path):
    client = start_server(album=album.path)
    key = client.send_request("GET", "/api/setup")[1]["album"]["key"]
    client.send_request("POST", "/api/albums/create", {"directory": str(tmp_path), "name": "b"})
    assert client.send_request("GET", f"/api/album?album_key={key}")[0] == 409


def test_directory_name_need_not_be_valid_unicode(start_server, tmp_path):
    (directory := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    client = start_server()
    (entry,) = client.send_request("POST", "/api/directory", {"path": str(tmp_path)})[1][
        "directories"
    ]
    listing = client.send_request("POST", "/api/directory", {"path": entry["path"]})[1]
    assert listing["path"] == str(directory)


def test_upload_never_replaces_a_file(start_server, album):
    client, path = start_server(album=album.path), "/api/album/uploads?batch=10&name=box/a.jpg"
    assert [client.send_request("POST", path, body)[0] for body in (b"1", b"2")] == [200, 400]
    assert (album.path.parent / "family photos/10/box/a.jpg").read_bytes() == b"1"


def test_oversized_request_is_rejected_before_its_body(start_server):
    client = start_server()
    for path, size, limit in [
        ("/api/photos?name=a", 3e9, "2,000 MB"),
        ("/api/compare", 3e6, "2 MB"),
    ]:
        status, body, _ = client.send_request("POST", path, headers={"Content-Length": int(size)})
        assert (status, body["error"]) == (413, f"That is larger than the limit of {limit}.")
    assert (
        client.send_request("POST", "/api/compare", headers={"Transfer-Encoding": "chunked"})[0]
        == 411
    )


def test_only_configured_files_are_served(start_server, photos, tmp_path, blank):
    client = start_server(photos=photos)
    (tmp_path / "faces").mkdir()
    key = client.send_request("GET", "/api/photos")[1][0]["key"]
    assert (
        client.send_request("GET", f"/api/photos/{key}/picture")[2]["Content-Type"] == "image/jpeg"
    )
    for path in (
        "/../app.py",
        "/%2e%2e/app.py",
        f"/api/photos/{blank.name}/picture",
        f"/api/squares/one?person=..&name={blank.name}",
        "/api/album/faces/1/photo",
    ):
        assert client.send_request("GET", path)[0] in (400, 404), path


def test_invalid_requests_return_4xx_with_a_message(start_server, album, photos):
    client = start_server(album=album.path, photos=photos)
    key = client.send_request("GET", "/api/photos")[1][0]["key"]
    for method, path, body in [
        ("POST", "compare", {"faces": [[key, 1]]}),
        ("POST", "compare", {"faces": [[key, 1], [key, 9]]}),
        ("POST", "compare", b"{"),
        ("POST", "compare/report", {"faces": [[key, 1], [key, 1]], "prior": 2}),
        ("POST", "photos?name=empty.jpg", b""),
        ("GET", f"photos/{key}/picture?side=0", None),
        ("PUT", f"landmarks/{key}", {"marks": {"nose": [1, 2]}}),
        ("POST", "landmarks/import", {"name": "a", "text": "\ud800"}),
        ("POST", "squares", {"person": "\ud800", "photo": key, "nose": [99, 99], "side": 50}),
        ("GET", f"squares/one?person={'a' * 999}&name=square-1.png", None),
        ("GET", f"album/groups/{10**30}", None),
        ("GET", "album/tree?around=nobody", None),
        ("POST", "album/name", {"someone": " ", "faces": [1]}),
        ("POST", "album/name", {"someone": "Ann", "faces": [10**30]}),
        ("POST", "album/merge", {"groups": []}),
        ("POST", "album/date", {"photos": [1], "date": "soon"}),
        ("POST", "album/uploads?batch=10&name=../a.jpg", b"1"),
        ("POST", "album/uploads?batch=..&name=a.jpg", b"1"),
        ("GET", "album/search?kind=like&source=x", None),
        ("GET", "album/photos/99/thumbnail", None),
        ("POST", "directory", {"path": "a\0b"}),
        ("POST", "directory", {"path": str(album.path)}),
        ("POST", "albums/open", {"path": str(photos / "Ada.jpg")}),
        ("POST", "albums/create", {"directory": str(album.path.parent), "name": "family"}),
        ("POST", "albums/create", {"directory": str(photos), "name": "a/b"}),
        ("POST", "albums/create", {"directory": str(photos), "name": " "}),
        ("POST", "album/undo", None),
    ]:
        status, response, _ = client.send_request(method, f"/api/{path}", body)
        assert 400 <= status < 500, path
        assert response["error"]


def test_serve_binds_loopback_and_deletes_uploads(tmp_path, hopper):
    with subprocess.Popen(
        [sys.executable, "-m", "kinlens", "serve", "--port", "0"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.open(f"{url}api/photos?name=a.jpg", hopper.read_bytes()).close()
            assert len(list(tmp_path.glob("kinlens-*/*"))) == 1
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, list(tmp_path.iterdir())) == (0, [])


def test_serve_errors_name_the_path_or_port(invoke_cli, tmp_path):
    for option in ("--album", "--photos", "--pairs", "--model"):
        assert "nowhere" in invoke_cli("serve", option, tmp_path / "nowhere/a", status=1).stderr
    assert not list(tmp_path.iterdir())
    with socket.create_server(("127.0.0.1", 0)) as bound_socket:
        assert (
            "Try another"
            in invoke_cli("serve", "--port", bound_socket.getsockname()[1], status=1).stderr
        )
    assert "--pairs" in invoke_cli("serve", "--method", "fang", status=2).stderr
