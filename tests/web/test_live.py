"""Chromium against a real `racer serve`, on a free loopback port."""

import json
import re
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from racer.evolution.operators import Breeding
from racer.run import evolve
from racer.standalone import export_page
from racer.training import Settings
from tests.web.racer_helpers import PURPLE, create_ring_track, find_pixels, load_champion

# A shell's background jobs inherit SIG_IGN for SIGINT.
RESTORE_SIGINT = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
RACER = [sys.executable, "-c", f"{RESTORE_SIGINT}; from racer.cli import main; main()"]
SMALL = {"viewport": {"width": 500, "height": 600}}  # drawing is in software here


@pytest.fixture
def serve(tmp_path):
    """`serve(*options)` returns the process and the URL that it printed."""
    servers = []

    def serve(*options):
        command = [*RACER, "serve", "--port", "0", "--pop", "30", *options]
        servers.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, encoding="utf-8"))
        return servers[-1], servers[-1].stdout.readline().split()[-1]

    yield serve
    for server in servers:
        server.kill()
        server.communicate()


class FrameRecorder(list):
    """Every frame that reaches a page."""

    def listen(self, page):
        self.page = page
        page.on("websocket", lambda socket: socket.on("framereceived", self.record))

    def record(self, text):
        if (message := json.loads(text))["type"] == "frame":
            self.append(message)

    def wait_until(self, predicate):
        self.clear()
        for _ in range(1000):
            self.page.wait_for_timeout(30)
            if frame := next(filter(predicate, self), None):
                return frame
        pytest.fail(f"No frame matched the predicate. Last frame: {self[-1:]}")


def get_player_car(frame):
    keys = ("x", "y", "heading_x", "heading_y", "speed", "slip", "progress", "quad", "status")
    return dict(zip(keys, frame["cars"][frame["human"]], strict=True))


def test_live_page_controls_driving_and_reconnection(serve, open_page):
    options = ("--generations", "100000", "--patience", "0", "--paused", "--traffic")
    (server, url), frames = serve(*options), FrameRecorder()
    page = open_page(url, before=frames.listen, allow=["WebSocket connection"], **SMALL)
    generation, graph = page.locator(".generation"), page.locator("canvas.graph")
    expect(page.locator(".alive")).to_have_text("30/30")
    expect(generation).to_have_text("0")
    page.get_by_role("radio", name="Map").click()
    assert len(find_pixels(page.locator(".viewport canvas"), PURPLE)) > 20
    page.get_by_role("radio", name="Follow").click()
    first_graph = graph.evaluate("canvas => canvas.toDataURL()")

    page.get_by_role("slider", name="Mutation").fill("35")
    page.get_by_role("slider", name="Population").fill("20")
    page.get_by_text("Flat out").click()
    page.get_by_role("button", name="Play").click()
    assert frames.wait_until(lambda frame: frame["generation"] >= 3)["controls"]["mutation"] == 0.35
    page.get_by_text("×1", exact=True).click()
    expect(generation).not_to_have_text("0")
    expect(page.locator(".chart polyline").first).to_have_attribute("points", re.compile(r"\S+ \S+ \S+"))
    assert graph.evaluate("canvas => canvas.toDataURL()") != first_graph

    page.get_by_role("button", name="Drive").click()
    expect(page.locator(".banner")).to_contain_text("arrow keys")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".banner")).to_have_text("Press Play to drive on.")
    page.keyboard.press("Tab")
    expect(page.locator(".banner")).to_contain_text("tab to it")
    page.get_by_role("button", name="Play").click()
    page.get_by_role("radio", name="Map").click()
    page.keyboard.down("ArrowUp")
    straight = get_player_car(frames.wait_until(lambda frame: get_player_car(frame)["speed"] > 3))
    page.keyboard.down("ArrowLeft")

    def turned_left(frame):
        car = get_player_car(frame)
        return straight["heading_x"] * car["heading_y"] - straight["heading_y"] * car["heading_x"] > 0.2

    assert len(frames.wait_until(turned_left)["cars"]) == 21
    expect(page.locator(".banner")).to_have_text("You crashed.")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".banner")).not_to_have_text("You crashed.")

    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    reached = generation.inner_text()
    page.get_by_role("link", name="Racer").click()
    expect(page.locator("h1")).to_have_text("A driver that nobody taught")
    page.get_by_role("link", name="Live").click()
    expect(page.locator("nav [aria-current]")).to_have_text("Live")
    expect(generation).to_have_text(reached)
    expect(page.get_by_role("slider", name="Mutation")).to_have_value("35")
    expect(page.get_by_role("button", name="Drive")).to_be_visible()

    server.kill()
    expect(page.locator("main > .notice")).to_contain_text("not answering")
    serve(*options, "--port", url.split(":")[2].partition("/")[0])
    expect(page.get_by_role("slider", name="Mutation")).to_have_value("10")
    expect(page.locator("main > .notice")).to_be_empty()
    expect(generation).to_have_text(reached)


def test_serve_gives_same_champion_as_evolve(serve, open_page, tmp_path):
    server, url = serve("--generations", "4", "--seed", "7", "--speed", "max", "--paused")
    page = open_page(url, allow=["WebSocket connection"], **SMALL)
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".banner")).to_contain_text("The champion, on")
    expect(page.locator(".lede")).to_contain_text("after 4 generations")
    expect(page.get_by_role("slider", name="Mutation")).to_be_disabled()

    settings = Settings(breeding=Breeding(size=30), generations=4, seed=7)
    plain = evolve(settings, web=tmp_path / "plain" / "web", runs=tmp_path / "plain" / "modelos")
    assert (
        tmp_path / "modelos" / "driver" / "champion.json"
    ).read_bytes() == plain.champion_path.read_bytes()
    assert (tmp_path / "web" / "modelos" / "driver.js").read_bytes() == plain.model_path.read_bytes()
    if sys.platform != "win32":
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0


def test_serve_shows_exported_page_and_reports_saved_champion_on_exit(serve, open_page, tmp_path):
    server, url = serve("--generations", "2", "--speed", "max", "--paused", "--exit")
    export_page(load_champion(), [create_ring_track()], tmp_path / "web" / "exported.html", name="exported")
    (tmp_path / "web" / "mine.html").write_text('<link rel="icon" href="data:,"><iframe src="exported.html">')
    page = open_page(url.replace("racer.html?live", "mine.html"), allow=["WebSocket connection"], **SMALL)
    expect(page.frame_locator("iframe").locator("option")).to_contain_text("ring")

    assert "default-src 'none'" in page.goto(url).headers["content-security-policy"]
    page.get_by_role("button", name="Play").click()
    assert server.wait(60) == 0
    expect(page.locator(".lede")).to_contain_text(re.compile("is saved.*The server has closed"))
    expect(page.locator("main > .notice")).to_be_empty()
