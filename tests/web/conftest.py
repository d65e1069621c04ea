"""Chromium on the site's pages. Every test fails on a console error or a request that leaves the site."""

import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from labkit.site import get_pages_directory, refresh_pages
from scripts.environment import find_browser
from tests.web.input_helpers import TIMEOUT_MS
from tests.web.nca_helpers import create_flood_model, create_solid_image_url, write_gallery_models

BROWSER_FLAGS = [
    "--enable-unsafe-swiftshader",  # Software WebGL, for machines without a GPU.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup",  # Unused, and a third of the CPU time.
]
DESKTOP_VIEWPORT = {"width": 1200, "height": 720}  # Small, because drawing is in software.
# With a pattern, unlike a predicate, Playwright does not pass every request to Python.
EXTERNAL_URL = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")
# In software, these decorations take a fifth of a page's CPU time. They affect neither layout nor a canvas.
REMOVE_DECORATIONS = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(":root { --shadow: 0 0 #0000 !important } body { background-image: none !important }");
    document.adoptedStyleSheets = [sheet];
}"""
OPEN_CONTEXTS = pytest.StashKey[list]()
expect.set_options(timeout=TIMEOUT_MS)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """Close the pages before any fixture is finalized: they may still be loading from its files or server."""
    for context in item.stash.get(OPEN_CONTEXTS, []):
        context.close()


def launch_browser(playwright):
    executable_path = find_browser()
    if executable_path is None:
        pytest.fail("These tests need Chromium on the PATH, or its path in $CHROMIUM.")
    return playwright.chromium.launch(executable_path=executable_path, args=BROWSER_FLAGS)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        browser = launch_browser(playwright)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def shipped_site(tmp_path_factory):
    """The pages and the gallery, without user models. It is shared among tests, so do not modify it."""
    web = tmp_path_factory.mktemp("shipped") / "web"
    refresh_pages(web)
    return web


@pytest.fixture
def site(shipped_site, tmp_path):
    """A copy of the site that the test may modify. Gallery files are hard links, so replace them whole."""

    def copy_file(source, destination):
        is_gallery_file = "gallery" in Path(source).relative_to(shipped_site).parts
        (os.link if is_gallery_file else shutil.copyfile)(source, destination)

    return shutil.copytree(shipped_site, tmp_path / "mi página" / "web", copy_function=copy_file)


@pytest.fixture
def small_site(site):
    """A site whose three lizard models are cheap stubs that fill their grid with red."""
    model = create_flood_model((1, 0, 0), 32, 32, target=create_solid_image_url("red", (32, 32)))
    write_gallery_models(site, ["crecer", "persistir", "regenerar"], model)
    return site


class StaticFileHandler(SimpleHTTPRequestHandler):
    """A host that ignores _headers, lets browsers cache every file, and serves our 404 page."""

    def end_headers(self):
        self.send_header("Cache-Control", "max-age=600")
        super().end_headers()

    def send_error(self, code, *_):
        self.send_response(code)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write((get_pages_directory() / "404.html").read_bytes())

    def log_message(self, *_):
        pass


@pytest.fixture
def site_url(site):
    """The URL of `site` in a subdirectory of a plain static server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(StaticFileHandler, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/web"
        server.shutdown()


@pytest.fixture
def open_page(request, browser, shipped_site):
    """`open_page("index.html#pepe", web=site, allow=["ERR_FILE_NOT_FOUND"], has_touch=True)` gives a page.

    `url` may also be absolute. `allow` lists substrings of the expected errors, `before` is called with the
    page before it navigates, and the other options go to Playwright's `new_context`.
    """
    contexts, errors = request.node.stash.setdefault(OPEN_CONTEXTS, []), []

    def open_page(url, *, web=shipped_site, allow=(), before=None, cache=False, **options):
        def record_error(error, source_url=""):
            if not any(part in error for part in allow):
                errors.append(f"{error} {source_url}")

        def record_console_error(message):
            if message.type == "error":
                record_error(message.text, message.location["url"])

        def block_request(route):
            record_error(f"external request: {route.request.url}")
            route.abort()

        context = browser.new_context(**{"viewport": DESKTOP_VIEWPORT, **options})
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        if not cache:  # Playwright turns the cache off in order to route
            context.route(EXTERNAL_URL, block_request)
        context.add_init_script(REMOVE_DECORATIONS)
        context.on("console", record_console_error)
        context.on("weberror", lambda event: record_error(f"{event.error.name}: {event.error.message}"))
        page = context.new_page()
        if before:
            before(page)
        page.goto(url if "://" in url else f"{web.as_uri()}/{url}")
        return page

    yield open_page
    assert not errors
