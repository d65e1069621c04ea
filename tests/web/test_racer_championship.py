"""The championship: in the laboratory, and as the page that `racer race --out` writes."""

import base64
import json
import re
from dataclasses import replace

from playwright.sync_api import expect
from typer.testing import CliRunner

from labkit.io.model_file import encode_floats
from racer.cli import app
from racer.export import load_driver
from racer.policy import get_baseline_action
from racer.race.championship import run_championship
from racer.race.page import export_race
from racer.tracks.named import load_track
from tests.web.input_helpers import check_radio, click_button, drop_file, speed_up_clock
from tests.web.module_helpers import expose_modules
from tests.web.racer_helpers import (
    LONG_TIMEOUT,
    PHONE,
    RAY,
    TABLE_KEYS,
    create_ring_track,
    create_rivals,
    drive_into_wall,
    find_pixels,
    load_champion,
    open_section,
    play_until_text_changes,
    publish_driver,
    read_standings,
    skip_to_finish,
)


def read_leaderboard(root):
    """The name and the gap in each row, from the top."""
    rows = root.locator(".leaderboard button").evaluate_all(
        """(rows) => rows.map((row) =>
            [".rank", ".name", ".gap"].map((cell) => row.querySelector(cell).textContent))"""
    )
    return [(name, gap) for _, name, gap in sorted(rows, key=lambda row: int(row[0]))]


def test_race_page_replays_championship(open_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "class").mkdir()
    drivers = create_rivals("Ana", "Ben", "Cy & {{model}}", "Dée")
    for name, driver in drivers.items():
        (tmp_path / "class" / f"{name}.json").write_text(driver.json(), encoding="utf-8")
    command = ["race", "class", "--track", "meadow", "--track", "oval", "--laps", "1", "--json"]
    table = json.loads(CliRunner().invoke(app, [*command, "--out", "race.html"]).stdout)
    requests = []
    page = open_page(
        (tmp_path / "race.html").as_uri(),
        before=lambda page: page.on("request", lambda request: requests.append(request.url)),
        **PHONE,
    )
    page.locator("[name=race]").select_option(index=1)
    expect(page.locator(".race-count")).to_have_text("after 1 of 2")
    skip_to_finish(page)
    assert read_standings(page) == [{key: row[key] for key in TABLE_KEYS} for row in table]
    expect(page.locator(".banner")).to_contain_text(f"{table[0]['driver']} wins the championship")

    winner, *others = run_championship(drivers, [load_track("meadow"), load_track("oval")], laps=1).races[1]
    gaps = [(item.driver, f"⚑ +{item.time - winner.time:.2f}" if item.points else "out") for item in others]
    assert read_leaderboard(page) == [(winner.driver, f"⚑ {winner.time:.2f}"), *gaps]
    expect(page.locator(".podium li span").first).to_have_text(winner.driver)
    expect(page.locator(".podium p")).to_have_text(f"Fastest lap: {winner.driver}, {winner.time:.2f} s")
    assert len(requests) == 1

    for width, height in [(300, 300), (374, 315), (560, 315), (700, 600), (390, 720), (844, 360)]:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [width, height]
        parts = ".viewport, .podium, .standings tbody tr, .order:visible, .control-panel button:visible"
        for part in page.locator(parts).all():
            expect(part).to_be_in_viewport(ratio=0.95)
        assert min(page.locator(".viewport").bounding_box()[side] for side in ("width", "height")) > 160


TRACE_BROADCAST = """() => {
    const [data] = Object.values(RACER_MODELOS);
    const { race } = new states.ChampionshipState(Racer.readRace(data)).startRace(0, false);
    const commentary = new commentaries.Commentary(race);
    const camera = new cameras.CameraController();
    const trace = { lines: [], shots: [], gaps: [] };
    const splitTimes = [];
    while (!race.isOver) {
        race.step();
        commentary.update();
        const names = race.order.map((car) => race.grid[car].name);
        const [line, shot] = [commentary.getText(1), camera.selectCar(race, 1)];
        if (line && line !== trace.lines.at(-1)?.[0]) trace.lines.push([line, names]);
        if (shot !== trace.shots.at(-1)?.[0]) trace.shots.push([shot, race.time, names[0]]);
        if (race.hasFinished(race.order[0])) trace.atFinish ??= race.grid[shot].name;
        for (const car of [0, 1]) if (race.getDistance(car) >= 500) splitTimes[car] ??= race.time;
        if (splitTimes[0] && splitTimes[1] && !trace.gaps.length) {
            const ahead = Number(splitTimes[1] < splitTimes[0]);
            trace.gaps = [race.splitTimer.getGap(ahead, 1 - ahead), Math.abs(splitTimes[0] - splitTimes[1])];
        }
    }
    return { ...trace, contactCount: race.contactPoints.length };
}"""


def test_commentary_and_camera_follow_race(open_page, tmp_path):
    drivers = create_rivals("Ana", "Ben", "</script>Cy", "Dee", "Eve", "Flo")
    championship = run_championship(drivers, [load_track("oval")], laps=2)
    results = championship.races[0]
    page = open_page(
        export_race(championship, tmp_path / "race.html").as_uri(), before=speed_up_clock, **PHONE
    )
    expose_modules(
        page,
        Racer="racer/sim/index.js",
        states="racer/championship/state.js",
        commentaries="racer/championship/commentary.js",
        cameras="racer/championship/camera-controller.js",
    )
    trace = page.evaluate(TRACE_BROADCAST)
    passes = [
        (re.fullmatch(r"(.+) (?:passes|takes the lead from) (.+?)(?: for \w+\.|!)", line), order)
        for line, order in trace["lines"]
    ]
    passes = [(match[1], match[2], order) for match, order in passes if match]
    assert passes and all(order.index(car) < order.index(passed) for car, passed, order in passes)
    assert f"{results[0].driver} takes the flag!" in [line for line, _ in trace["lines"]]
    assert trace["atFinish"] == results[0].driver
    assert 2 <= len(trace["shots"]) <= results[-1].time / 3
    assert abs(trace["gaps"][0] - trace["gaps"][1]) < 1 / 60
    assert trace["contactCount"] == sum(item.contacts for item in results)

    canvas = page.locator(".viewport canvas")
    expect(page.locator(".lights")).to_be_visible()
    assert len(find_pixels(canvas, RAY)) == 0
    page.get_by_title("Dee").first.click()
    expect(page.locator(".graph-driver")).to_have_text("Dee")
    expect(page.locator("[name=championship-view][value=follow]")).to_be_checked()
    assert len(find_pixels(canvas, RAY)) > 10
    check_radio(page, "championship-speed", 4)
    play_until_text_changes(page.locator(".championship-layout"), ".speed")
    expect(page.locator(".lights")).to_be_hidden()


def test_join_in_by_keyboard(open_page, tmp_path):
    championship = run_championship(
        create_rivals("Ana", "Ben"), [create_ring_track(25, 20), create_ring_track()], laps=1
    )
    page = open_page(
        export_race(championship, tmp_path / "race.html").as_uri(), before=speed_up_clock, **PHONE
    )
    banner = page.locator(".banner")
    click_button(page, "drive")
    expect(banner).to_contain_text("Hold ↑")
    assert read_leaderboard(page)[-1][0] == "Your car"
    expect(page.locator("[name=advance]")).to_be_disabled()
    drive_into_wall(banner)
    expect(page.locator(".podium")).to_be_visible(**LONG_TIMEOUT)
    assert {row["driver"]: row["finished"] for row in read_standings(page)}["Your car"] == 1
    page.keyboard.up("ArrowUp")
    page.keyboard.press("ArrowUp")  # still tapping, just after the line
    expect(page.locator("[name=play]")).to_have_text("Play", **LONG_TIMEOUT)
    expect(page.locator(".podium")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("[name=race] :checked")).to_contain_text("2 of 2")
    expect(banner).to_contain_text("Hold ↑")
    expect(page.locator("[name=play]")).to_have_text("Pause")
    standings = read_standings(page)
    click_button(page, "drive")
    expect(page.locator("[name=drive]")).to_have_text("Join in")
    assert read_standings(page) == standings


def test_race_page_replays_policy(open_page, tmp_path):
    entrants = {"baseline": get_baseline_action, **create_rivals("Ana")}
    championship = run_championship(entrants, [create_ring_track(60)], laps=2)
    page = open_page(export_race(championship, tmp_path / "race.html").as_uri(), **PHONE)
    page.get_by_title("baseline").first.click()
    expect(page.locator(".graph-driver")).to_have_text("baseline (no network)")
    skip_to_finish(page)
    for row, standing in zip(page.locator(".standings tbody tr").all(), championship.standings, strict=True):
        time = f"+{standing.gap:.2f}" if standing.gap else f"{standing.time:.2f}"
        counts = [str(getattr(standing, key)) for key in TABLE_KEYS]
        expect(row.locator("> *")).to_have_text(
            [*counts, time, f"{standing.best_lap:.2f}", str(standing.overtakes)]
        )


def test_entrant_list_selects_imports_and_stores_drivers(open_page, site, tmp_path):
    publish_driver(site, track=create_ring_track(10, 8))
    page = open_page("racer.html?grand-prix", web=site, **PHONE)
    section = open_section(page, ".championship")
    names, ghosts = section.locator(".leaderboard .name"), section.locator(".ghosts")
    expect(names).to_have_count(8)
    expect(ghosts).to_contain_text("too short for their grid")
    section.locator(".entrants :checked").evaluate_all("(boxes) => boxes.forEach((box) => box.click())")
    expect(section.locator(".warnings")).to_contain_text("Tick a driver")

    drivers = create_rivals("Ana", "Ben")
    drivers["Ben"] = replace(drivers["Ben"], car=load_champion().car._replace(top_speed=99.0))
    files = {"Ana.json": drivers["Ana"].json(), "bad.json": "{", "Ben.JSON": drivers["Ben"].json()}
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    section.get_by_label("Add drivers from files").set_input_files([tmp_path / name for name in files])
    expect(section.locator(".control-error")).to_contain_text("bad.json did not open")
    expect(section.locator(".warnings")).to_contain_text("Ben asked for another")
    expect(names).to_have_count(2)
    section.locator("[name=laps]").select_option("1")
    section.locator("[name=race]").select_option(index=1)
    expect(ghosts).to_be_hidden()
    skip_to_finish(section)
    winner = run_championship(drivers, [create_ring_track(), load_track("oval")], laps=1).races[1][0]
    assert read_leaderboard(section)[0] == (winner.driver, f"⚑ {winner.time:.2f}")

    drop_file(section, "Ana.json", load_champion().json().encode())
    expect(ghosts).to_contain_text("Ana-2 cannot see other cars")
    section.get_by_label("Forget Ben").click()
    section.get_by_role("checkbox", name="mine").check()
    page.reload()
    expect(names).to_have_count(3)
    assert sorted(names.all_inner_texts()) == ["Ana", "Ana-2", "mine"]


def test_champion_link_round_trip(open_page, site, site_url):
    name = "Niño's & #1"
    publish_driver(site, name, car=json.loads(load_champion().json())["car"] | {"topSpeed": 20})
    page = open_page(f"{site_url}/racer.html?grand-prix", **PHONE)
    open_section(page, ".championship").get_by_label(f"Link to {name}").click()
    expect(page.locator(".shared .hint")).to_contain_text("A friend can open it")
    link = page.locator("[name=link]").input_value()
    assert link.startswith(f"{site_url}/racer.html#champion=") and len(link) < 1500

    fragment = link[link.index("#") :]
    recipient_page = open_page(f"racer.html{fragment}", **PHONE)  # on a site that has no such driver
    replay = open_section(recipient_page, ".replay")
    expect(replay.locator("[name=driver] :checked")).to_have_text(name)
    expect(recipient_page.locator("main > .notice")).to_be_hidden()
    assert recipient_page.url.endswith(fragment)
    shared = load_driver(name, web=site)
    encoded = recipient_page.url.rpartition("driver=")[2]
    assert json.loads(base64.urlsafe_b64decode(f"{encoded}=="))["genome"] == encode_floats(shared.genome)
    section = open_section(recipient_page, ".championship")
    expect(section.locator(".warnings")).to_contain_text(f"{name} asked for another")

    section.get_by_label(f"Link to {name}").click()
    expect(section.locator("[name=link]")).to_have_value(f"racer.html{fragment}")  # with no path of the disk
    section.get_by_label(f"Forget {name}").click()
    for text, rows in [("https://example.org/", 0), (f" {link} ", 1)]:
        section.get_by_label("Paste a friend's link").fill(text)
        recipient_page.keyboard.press("Enter")
        if not rows:
            expect(section.locator(".control-error")).to_be_in_viewport()
        expect(section.locator(".control-error")).to_have_count(1 - rows)
        expect(section.get_by_label(f"Forget {name}")).to_have_count(rows)
    recipient_page.evaluate("(hash) => (location.hash = hash)", fragment[:-40])
    expect(recipient_page.locator(".link-status .notice")).to_contain_text("truncated")
