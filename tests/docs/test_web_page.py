"""The guide's web page, served by its own FastAPI program and used in Chromium."""

import runpy
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from support.pages import DOCS, save_files
from support.shared import require_program

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
PATIENCE_MS = 300_000
RECORD_EACH_STATE = """() => {
    window.states = [];
    const card = document.querySelector("article");
    new MutationObserver(() => states.push([...card.querySelectorAll("li")].map(e => e.innerText)))
        .observe(card, {childList: true, subtree: true});
}"""


@pytest.fixture
def address(tmp_path, monkeypatch):
    require_program("chromium")
    monkeypatch.chdir(tmp_path)
    save_files(DOCS / "guides" / "web-page.md")
    server = uvicorn.Server(uvicorn.Config(runpy.run_path("app.py")["app"], log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield url
        server.should_exit = True
        thread.join()


@pytest.fixture
def page(address):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[LOOPBACK_ONLY]
        )
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.goto(address)
        yield page
        browser.close()


def test_the_recipe_grows_and_an_error_is_shown(page):
    page.evaluate(RECORD_EACH_STATE)
    page.get_by_role("textbox").fill("pancakes")
    page.get_by_role("button").click()
    expect(page.get_by_role("status")).to_have_text("Done.", timeout=PATIENCE_MS)

    assert "pancake" in page.get_by_role("heading").inner_text().lower()
    states = page.evaluate("states")
    assert states[-1] == page.get_by_role("listitem").all_inner_texts()
    assert {len(state) for state in states} == {0, 1, 2, 3}
    for state in states:
        assert all(map(str.startswith, states[-1], state))

    page.get_by_role("textbox").fill("1" * 9000)
    page.get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text("shorten it", timeout=PATIENCE_MS)
