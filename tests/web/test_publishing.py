"""Every page as Cloudflare Pages serves it, through its own emulator, and what all pages must have."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from labkit.site import get_pages_directory, publish_model, refresh_pages
from labkit.sitecheck import check_site
from tests.web.nca_helpers import create_flood_model, create_model_file, read_pixels, write_gallery_models

ROOT = Path(__file__).parents[2]
PAGES = sorted(path.name for path in get_pages_directory().glob("*.html") if path.name != "404.html")
NAME = "Ñu's #1 & 100%"
USER_PAGE = "Ana's page (1).html"
INLINE_CODE = '<link rel="icon" href="data:,"><script>document.title = "ran"</script>'
OFFLINE = {
    "CLOUDFLARE_CF_FETCH_ENABLED": "false",
    "WRANGLER_SEND_METRICS": "false",
    "WRANGLER_SEND_ERROR_REPORTS": "false",
    "WRANGLER_HIDE_BANNER": "true",
    "NO_COLOR": "1",
    "npm_config_offline": "true",
}


@pytest.fixture(scope="module")
def published_url(shipped_site, tmp_path_factory):
    """The URL of a site that also holds a model and a page of the user's."""
    if not (ROOT / "node_modules/wrangler").exists():
        pytest.fail("These tests need Wrangler: run `npm ci`.")
    directory = tmp_path_factory.mktemp("published")
    web = shutil.copytree(shipped_site, directory / "web")
    publish_model(create_model_file(NAME, create_flood_model((0, 0, 1))), web)
    write_gallery_models(web, ["crecer", "persistir"], create_flood_model((1, 0, 0)))
    (web / USER_PAGE).write_text(INLINE_CODE, encoding="utf-8")
    (web / "notes").mkdir()
    (web / "notes/index.html").write_text(f'{INLINE_CODE}<iframe src="../{USER_PAGE}">', "utf-8")
    refresh_pages(web)
    [command] = re.findall(r"^npx .* pages dev .*", (ROOT / "docs/publishing.md").read_text("utf-8"), re.M)
    program, *arguments = shlex.split(command, comments=True)
    # npx finds the Wrangler of our checkout, and is forbidden to fetch another.
    (directory / "node_modules").symlink_to(ROOT / "node_modules", target_is_directory=True)
    with subprocess.Popen(
        [shutil.which(program), *arguments],
        cwd=directory,
        env={**os.environ, **OFFLINE, "XDG_CONFIG_HOME": str(directory)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as server:
        try:
            output = ""
            while not (ready := re.search(r"Ready on (http://\S+)", output)):
                line = server.stdout.readline()
                assert line, f"Wrangler stopped:\n{output}"
                output += line
            yield ready[1].replace("localhost", "127.0.0.1")
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(server.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
            server.kill()


def test_check_site_accepts_bundled_site(shipped_site):
    assert check_site(shipped_site).problems == []


@pytest.mark.parametrize("name", PAGES)
def test_published_page_loads_without_errors(open_page, published_url, name):
    page = open_page(f"{published_url}/{name}", viewport={"width": 390, "height": 844}, color_scheme="dark")
    for card in page.locator(".card:visible").all():  # widgets start when they are seen
        card.evaluate("card => (card.scrollIntoView(), new Promise(requestAnimationFrame))")
    page.wait_for_load_state("networkidle")
    assert [text for text in page.locator(".notice").all_inner_texts() if text] == []
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    assert page.title().endswith("nca-lab")
    for tag in ("name=description", "property='og:title'", "property='og:image'", "name='twitter:card'"):
        assert page.locator(f"meta[{tag}]").get_attribute("content")
    links = page.locator("[href], [src]").evaluate_all(
        "all => all.map(e => e.getAttribute('href') ?? e.getAttribute('src'))"
    )
    assert not [link for link in links if link.startswith("/")]
    assert (
        sorted(page.locator(".site-header nav a").evaluate_all("all => all.map(a => a.getAttribute('href'))"))
        == PAGES
    )
    expect(page.locator(".site-header [aria-current]")).to_have_attribute("href", name)


def test_published_model_is_served_with_no_cache(open_page, published_url):
    responses = []
    page = open_page(
        f"{published_url}/",
        before=lambda page: page.on("response", responses.append),
        reduced_motion="reduce",
    )
    assert read_pixels(page.locator(".viewer:not([inert]) canvas.plate"))[8, 12, :3].tolist() == [0, 0, 1]
    models = [response for response in responses if "/modelos/" in response.url]
    assert len(models) == 3 and {response.headers["cache-control"] for response in models} == {"no-cache"}


def test_csp_blocks_inline_code_only_in_bundled_pages(open_page, published_url):
    assert [frame.title() for frame in open_page(f"{published_url}/notes/").frames] == ["ran", "ran"]
    page = open_page(f"{published_url}/garden", allow=["Content Security Policy"])
    ran = page.evaluate("""() => {
        document.head.append(Object.assign(document.createElement("script"), { text: "window.ran = true" }));
        return "ran" in window;
    }""")
    assert not ran


def test_unknown_url_gets_styled_404_with_home_link(open_page, published_url):
    page = open_page(f"{published_url}/no/such/page", allow=["status of 404"])
    assert page.request.get(f"{published_url}/modelos/nothing.js").status == 404
    expect(page.locator("body")).to_have_css("display", "grid")
    page.get_by_role("link").click()
    expect(page.locator(".model-picker")).to_contain_text(NAME)
