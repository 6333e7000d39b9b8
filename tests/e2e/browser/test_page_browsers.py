"""One scenario in Chromium and in Firefox, with no command but `kinlens serve`.

Playwright cannot drive Firefox ESR, so each browser has a small driver that takes XPath queries.
"""

import shutil
import socket
import subprocess
import sys
import zipfile

import pytest
from marionette_driver import Wait, errors
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from required_tools import skip_missing_tool

pytestmark = [pytest.mark.browser, pytest.mark.slow]

TIMEOUT_SECONDS = 90
NOT_BUSY = "[not(ancestor-or-self::*[@aria-busy='true' or @aria-disabled='true'])]"


class ChromiumDriver:
    def __init__(self, page, download_directory):
        self.page = page
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        page.on("download", lambda file: file.save_as(download_directory / file.suggested_filename))

    def open_url(self, url):
        self.page.goto(url)

    def click_element(self, xpath):
        self.page.locator(f"xpath={xpath}").last.click()

    def submit_text(self, xpath, text):
        self.page.locator(f"xpath={xpath}").last.fill(text)
        self.page.keyboard.press("Enter")

    def upload_file(self, xpath, path):
        self.page.locator(f"xpath={xpath}").last.set_input_files(path)

    def wait_for_element(self, xpath):
        self.page.locator(f"xpath={xpath}").last.wait_for()

    def wait_until(self, predicate):
        for _ in range(TIMEOUT_SECONDS * 10):
            if predicate():
                return
            self.page.wait_for_timeout(100)  # it also dispatches the download events
        raise TimeoutError


class FirefoxDriver:
    RETRIED_ERRORS = (
        errors.NoSuchElementException,
        errors.StaleElementException,
        errors.ElementClickInterceptedException,
        errors.ElementNotInteractableException,
    )

    def __init__(self, client):
        self.client = client

    def open_url(self, url):
        self.client.navigate(url)

    def click_element(self, xpath):
        self._apply_action(xpath, lambda element: element.click())

    def submit_text(self, xpath, text):
        self._apply_action(xpath, lambda field: (field.clear(), field.send_keys(text + Keys.ENTER)))

    def upload_file(self, xpath, path):
        self._apply_action(xpath, lambda element: element.send_keys(str(path)))

    def wait_for_element(self, xpath):
        self._apply_action(xpath, lambda element: None)

    def wait_until(self, predicate):
        wait = Wait(self.client, TIMEOUT_SECONDS, ignored_exceptions=self.RETRIED_ERRORS)
        wait.until(lambda _: predicate())

    def _apply_action(self, xpath, action):
        query = f"({xpath})[last()]{NOT_BUSY}"
        self.wait_until(lambda: [action(self.client.find_element("xpath", query))])


@pytest.fixture
def download_directory(tmp_path):
    (directory := tmp_path / "downloads").mkdir()
    return directory


@pytest.fixture
def chromium_driver(page, download_directory):
    return ChromiumDriver(page, download_directory)


@pytest.fixture
def firefox_driver(download_directory, tmp_path):
    if not (executable := shutil.which("firefox-esr") or shutil.which("firefox")):
        skip_missing_tool("Firefox")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    preferences = {
        "browser.download.folderList": 2,  # a custom directory
        "browser.download.dir": str(download_directory),
        "browser.download.alwaysOpenPanel": False,
        "network.dns.disabled": True,  # no background request leaves the machine
        "network.proxy.type": 0,
    }
    client = Marionette(
        port=port,
        bin=executable,
        app="fxdesktop",
        headless=True,
        prefs=preferences,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
    )
    try:
        client.start_session({"strictFileInteractability": False})  # file inputs are hidden
        client.set_window_rect(width=1280, height=900)
        yield FirefoxDriver(client)
    finally:
        client.cleanup()


@pytest.fixture
def server_url(tmp_path):
    (directory := tmp_path / "empty").mkdir()
    command = [sys.executable, "-m", "kinlens", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@pytest.mark.parametrize("browser_name", ["chromium", "firefox"])
def test_empty_directory_to_exported_gedzip(
    request, browser_name, server_url, scans, tree, download_directory
):
    driver = request.getfixturevalue(f"{browser_name}_driver")

    def click_control(name):
        driver.click_element(f"//*[self::a or self::button][normalize-space()='{name}']")

    def wait_for_text(text):
        driver.wait_for_element(f"//*[text()[contains(., '{text}')]]")

    driver.open_url(server_url)
    click_control("Create album")
    click_control("Choose a directory")
    wait_for_text("subdirectories here")
    driver.submit_text("//dialog//input", str(scans))
    wait_for_text("5 photos or videos")
    click_control("Add this directory")
    wait_for_text("Added 5 photos with 6 faces")
    click_control("Family tree")
    driver.upload_file("//*[h2='Add your family tree']/input", tree)
    wait_for_text("Read a tree of 5 people")

    click_control("Photos")
    click_control("hopper 200.jpg")
    driver.submit_text("//*[@class='date-form']//input", "1984")
    wait_for_text("Dated")
    click_control("Who is this?")
    click_control("I know who it is")
    driver.submit_text("//dialog//input", "Grace Hopper")
    driver.wait_for_element("//h2[.='Grace Hopper']")

    click_control("Export")
    click_control("Download GEDZIP")
    wait_for_text("Exported the tree with 3 pictures")
    driver.wait_until(lambda: zipfile.is_zipfile(download_directory / "Family.gdz"))
    with zipfile.ZipFile(download_directory / "Family.gdz") as archive:
        gedcom = archive.read("gedcom.ged").decode()
    assert (gedcom.count(" INDI"), gedcom.count(" CROP"), gedcom.count("1984")) == (5, 3, 1)
