"""Checks a report with one finding, a torn write. Prints the command that its button copies."""

import json
import os
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

folder, hostile = Path(sys.argv[1]), sys.argv[2]
finding = json.loads((folder / "summary.json").read_text())["findings"][0]
page = (folder / "report.html").as_uri()


def start_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "disable-dev-shm-usage", "host-resolver-rules=MAP * ~NOTFOUND",
                 f"user-data-dir={folder.parent / 'profile'}"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def check_finding(browser):
    def find(selector):
        return browser.find_elements(By.CSS_SELECTOR, selector)

    assert browser.title == "unplug: 1 finding."
    assert find("main > :first-child h1")[0].text == "1 finding."
    assert hostile in find(".message")[0].text and hostile in find(".seen")[0].text
    assert not find("img, .timeline b") and len(find("script")) == 1

    find(".finding > summary")[0].click()
    assert not find(".timeline")[0].is_displayed()
    find(".finding > summary")[0].click()
    assert find(".timeline")[0].is_displayed()
    assert any(lane.text.startswith("client") for lane in find(".names .task"))
    assert any(lane.text.startswith("wal/") for lane in find(".names .file"))
    for mark in ("action", "change", "sync", "promise", "crash", "failure"):
        assert find(f".lanes .{mark}"), mark

    # The torn write lies in its file's lane, before the crash.
    chapter = find(".lanes:has(.torn)")[-1]
    torn = chapter.find_element(By.CSS_SELECTOR, ".torn path").rect
    title = chapter.find_element(By.CSS_SELECTOR, ".torn title").get_attribute("textContent")
    lane = next(name for name in chapter.find_elements(By.CSS_SELECTOR, ".file")
                if f" of {name.text}:" in title).rect
    assert lane["y"] <= torn["y"] <= lane["y"] + lane["height"] - torn["height"]
    assert torn["x"] < chapter.find_element(By.CSS_SELECTOR, ".crash").rect["x"]
    assert len(find(".plot .line")) == 2


def copy_command(browser):
    browser.execute_cdp_cmd("Browser.grantPermissions", {
        "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]})
    button = browser.find_element(By.CSS_SELECTOR, ".command button")
    button.click()
    WebDriverWait(browser, 60, 0.05).until(lambda _: button.text == "Copied")
    return browser.execute_async_script("navigator.clipboard.readText().then(arguments[0])")


def check_looks(browser):
    colours = set()
    for scheme in ("light", "dark"):
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        colours.add(browser.execute_script("return getComputedStyle(document.body).color"))
    assert len(colours) == 2
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True})
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


def requests(browser):
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    return [one["request"]["url"] for one in sent if one["documentURL"].startswith("file:")]


failure = ElementTree.parse(folder / "junit.xml").find(".//failure")
assert hostile in failure.get("message") and finding["replay"] in failure.text

with start_browser() as chromium:
    chromium.get(page)
    check_finding(chromium)
    command = copy_command(chromium)
    assert command == finding["replay"], command
    check_looks(chromium)
    assert chromium.get_log("browser") == []
    assert len([url for url in requests(chromium) if url != "data:,"]) == 1
    print(command)
