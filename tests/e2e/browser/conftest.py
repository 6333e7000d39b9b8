import http.client
import json
import shutil
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect

import kinlens
from kinlens.web.server import Server, ServerConfig

expect.set_options(timeout=60_000)

GEDCOM_TEXT = """0 HEAD
1 GEDC
2 VERS 5.5.1
1 CHAR UTF-8
0 @I1@ INDI
1 NAME Grace /Hopper/
1 SEX F
1 BIRT
2 DATE 9 DEC 1906
1 DEAT
2 DATE 1992
1 FAMC @F1@
0 @I2@ INDI
1 NAME Mary /Van Horne/
1 SEX F
1 BIRT
2 DATE ABT 1883
1 DEAT
2 DATE 1960
1 FAMS @F1@
0 @I3@ INDI
1 NAME Walter /Murray/
1 SEX M
1 BIRT
2 DATE 1873
1 DEAT
2 DATE 1947
1 FAMS @F1@
0 @I4@ INDI
1 NAME Åsa /Murray/
1 SEX F
1 BIRT
2 DATE 1909
1 FAMC @F1@
0 @I5@ INDI
1 NAME <i>Roger /Murray/
1 SEX M
1 BIRT
2 DATE 1911
1 FAMC @F1@
2 PEDI adopted
0 @F1@ FAM
1 HUSB @I3@
1 WIFE @I2@
1 CHIL @I1@
1 CHIL @I4@
1 CHIL @I5@
0 TRLR
"""


@dataclass
class HttpClient:
    url: str

    def send_request(self, method, path, body=None, headers=()):
        """The status, the body (decoded if JSON) and the headers."""
        headers = dict(headers)
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body), "application/json"
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        connection.request(method, urlsplit(self.url).path + path[1:], body, headers)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        is_json = response.headers["Content-Type"] == "application/json"
        return response.status, json.loads(content) if is_json else content, response.headers


@pytest.fixture
def start_server(tmp_path):
    with ExitStack() as stack:

        def start_and_connect(**config):
            paths = {"faces": tmp_path / "faces", "answers": tmp_path / "quiz.csv"}
            server = stack.enter_context(Server(ServerConfig(**paths | config), 0))
            (thread := threading.Thread(target=server.run)).start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return HttpClient(server.url)

        yield start_and_connect


@pytest.fixture
def open_page(start_server, page):
    """Start a server and open a URL fragment; the page must make no third-party request."""
    requested_urls, errors, urls = [], [], []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.on("response", lambda response: response.status >= 500 and errors.append(response.url))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))

    def open_fragment(fragment="", **config):
        urls.append(url := start_server(**config).url)
        page.goto(f"{url}#{fragment}")
        return page

    yield open_fragment
    assert not errors
    assert all(url.removeprefix("blob:").startswith((*urls, "data:")) for url in requested_urls)


@pytest.fixture
def open_second_tab(page):
    def open_tab():
        tabs.append(tab := page.context.browser.new_page())
        tab.goto(page.url)
        return tab

    tabs = []
    yield open_tab
    for tab in tabs:
        tab.close()


@pytest.fixture
def linked_album(album, tree):
    """Grace Hopper is named and in the tree. The other woman is neither."""
    album.import_tree(tree)
    album.name("Grace Hopper", group=album.face(album.path.parent / "hopper 150.jpg").group)
    return album


@pytest.fixture
def to_screen_point(page):
    """Convert photo coordinates to window coordinates."""
    script = """(stage, point) => {
        const { x, y } = new DOMPoint(...point).matrixTransform(stage.getScreenCTM());
        return [x, y];
    }"""
    return lambda point: page.locator(".stage > svg").evaluate(script, list(point))


@pytest.fixture
def drag_pointer(page, to_screen_point):
    """Drag between two points, in photo coordinates."""

    def drag_between(start, end):
        page.mouse.move(*to_screen_point(start))
        page.mouse.down()
        page.mouse.move(*to_screen_point(end), steps=3)
        page.mouse.up()

    return drag_between


@pytest.fixture
def photos(tmp_path, hopper, collins):
    (directory := tmp_path / "photos" / "Bestemor").mkdir(parents=True)
    shutil.copy(hopper, directory.parent / "Ada.jpg")
    shutil.copy(collins, directory / "Åse 사진.png")
    return directory.parent


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    (path := tmp_path_factory.mktemp("tree") / "family.ged").write_text(
        GEDCOM_TEXT, encoding="utf-8"
    )
    return path


@pytest.fixture(scope="session")
def write_portrait(face_crops):
    """Each `side` has its own background and framing, so that no two count as one picture."""

    def write_photo(path, person, side):
        photo = Image.new("RGB", (300, 300), (side % 256, 7 * side % 256, 90))
        photo.paste(Image.fromarray(face_crops[person]).resize((side, side)), (side // 3, 20))
        photo.save(path)

    return write_photo


@pytest.fixture(scope="session")
def indexed_directory(tmp_path_factory, write_portrait, group):
    directory = tmp_path_factory.mktemp("album")
    for person, name in enumerate(["hopper", "collins"]):
        for side in (150, 200):
            write_portrait(directory / f"{name} {side}.jpg", person, side)
    shutil.copy(group, directory)
    kinlens.open_album(directory / "family.kinlens").add(directory)
    return directory


@pytest.fixture
def album(indexed_directory, tmp_path):
    """Two unnamed groups of three faces. One photo shows both people."""
    album = kinlens.open_album(
        shutil.copytree(indexed_directory, tmp_path / "album") / "family.kinlens"
    )
    album.add(album.path.parent)
    assert [group.faces for group in album.groups().groups] == [3, 3]
    return album


@pytest.fixture
def scans(indexed_directory, tmp_path):
    ignore = shutil.ignore_patterns("*.kinlens*")
    return shutil.copytree(indexed_directory, tmp_path / "Scans", ignore=ignore)
