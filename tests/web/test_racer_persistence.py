"""racer.html and race.html: a visitor's work survives other tabs, navigation and upgrades."""

import json
from pathlib import Path

from playwright.sync_api import expect

from labkit.io.model_file import encode_floats
from racer.export import load_driver
from racer.race.championship import run_championship
from racer.race.page import export_race
from tests.web.input_helpers import (
    click_button,
    navigate_away_and_back,
    open_second_tab,
    set_local_storage,
    set_slider,
)
from tests.web.racer_helpers import (
    PHONE,
    click_download,
    create_ring_track,
    create_rivals,
    open_section,
    publish_driver,
    read_standings,
    skip_to_finish,
)

STORAGE_SAMPLE = Path(__file__).parents[1] / "samples" / "racer" / "browser-storage-1.json"


def run_generations(page, generation_count):
    """Run small generations, and return the evolution's section."""
    evolution = open_section(page, ".evolution")
    evolution.locator("[name=varied]").uncheck()
    for generation in range(1, generation_count + 1):
        click_button(evolution, "skip")
        expect(evolution.locator(".generation")).to_have_text(str(generation))
    return evolution


def test_laboratory_restores_storage_of_earlier_release(open_page, tmp_path):
    stored = json.loads(STORAGE_SAMPLE.read_text(encoding="utf-8"))
    page = open_page("404.html", **PHONE)
    set_local_storage(page, stored)
    page.goto(page.url.replace("404.html", "racer.html"))
    evolution = open_section(page, ".evolution")
    expect(evolution.locator("[name=name]")).to_have_value("Ana")
    expect(evolution.locator("[name=population]")).to_have_value("10")
    expect(evolution.locator("[name=track] :checked")).to_contain_text("kite")
    expect(evolution.locator(".generation")).to_have_text("2")
    genome = load_driver(click_download(evolution, tmp_path)).genome
    record = json.loads(stored["racer evolution"])["value"]["breeder"]
    assert encode_floats(genome) in [record["genome"], *record["population"]]

    expect(page.get_by_role("checkbox", name="Ana guest")).to_be_checked()
    expect(page.get_by_role("checkbox", name="braker")).to_be_checked()
    expect(page.locator(".designer [name=width]")).to_have_value("9")
    expect(page.locator(".own-tracks button:first-child")).to_have_text(["my-oval", "kite"])


def test_evolution_in_second_tab_keeps_named_champion(open_page, site):
    publish_driver(site)
    first = open_page("racer.html", web=site, **PHONE)
    second = open_second_tab(first)
    run_generations(first, 2).locator("[name=name]").fill("Ana")

    second.evaluate("document.querySelector('.evolution').scrollIntoView()")
    second.evaluate("document.querySelector('.evolution [name=skip]').click()")  # As autoplay: no user input.
    expect(second.locator(".evolution .generation")).to_have_text("1")
    expect(second.locator("[name=open-revision]")).to_have_text(["Ana, generation 2"])
    second.reload()
    expect(open_section(second, ".evolution").locator(".generation")).to_have_text("1")

    third = open_second_tab(first)
    evolution = open_section(third, ".evolution")
    expect(evolution.locator("[name=name]")).to_have_value("Ana")
    click_button(evolution, "restart")
    expect(evolution.locator(".generation")).to_have_text("0")
    expect(evolution.locator("[name=open-revision]")).to_have_text(["Ana, generation 2"])
    click_button(evolution, "undo-action")
    expect(evolution.locator(".generation")).to_have_text("2")
    expect(evolution.locator("[name=name]")).to_have_value("Ana")

    click_button(second.locator(".evolution"), "open-revision")
    expect(second.locator(".evolution [name=name]")).to_have_value("Ana")


def test_designer_keeps_both_tabs_work_and_undoes_deletion(open_page):
    first = open_page("racer.html", **PHONE)
    second = open_second_tab(first)
    for tab, width, name in [(first, 10, "wing"), (second, 14, "Meadow")]:
        designer = open_section(tab, ".designer")
        set_slider(designer, "width", width)
        designer.get_by_label("Name").fill(name)
        click_button(designer, "use")
    names = designer.locator(".own-tracks button:first-child")
    expect(names).to_have_text(["my-Meadow", "wing"])  # A built-in track has the name "meadow".
    designer.get_by_label("Forget wing").click()
    expect(names).to_have_text(["my-Meadow"])
    click_button(designer, "undo-action")
    second.reload()
    expect(names).to_have_text(["wing", "my-Meadow"])
    expect(designer.locator("[name=width]")).to_have_value("14")
    click_button(open_section(second, ".designer"), "open-revision")
    expect(designer.locator("[name=width]")).to_have_value("10")


def test_championship_results_survive_navigation_and_driver_change(open_page, site):
    publish_driver(site, track=create_ring_track(40))
    page = open_page("racer.html?grand-prix", web=site, **PHONE)
    section = open_section(page, ".championship")
    race_count = section.locator(".race-count")
    section.locator("[name=laps]").select_option("1")
    expect(section.locator(".banner")).to_contain_text("1 lap")
    skip_to_finish(section)
    click_button(section, "advance")
    skip_to_finish(section)
    expect(race_count).to_have_text("after 2 of 2")
    standings = read_standings(section)

    page.locator("[name=driver]").select_option(index=1)  # A driver of the gallery.
    expect(section.locator("[name=switch-tracks]")).to_be_visible()
    assert read_standings(section) == standings
    navigate_away_and_back(page)
    open_section(page, ".championship")
    expect(race_count).to_have_text("after 2 of 2")
    click_button(section, "drive")
    expect(race_count).to_have_text("after 0 of 2")
    click_button(section, "drive")  # "Just watch"
    assert read_standings(section) == standings
    click_button(section, "switch-tracks")
    expect(section.locator("[name=race] :checked")).to_contain_text("meadow")


def test_join_in_restarts_at_first_race_and_can_be_undone(open_page, tmp_path):
    championship = run_championship(create_rivals("Ana", "Ben"), [create_ring_track()] * 3, laps=1)
    page = open_page(export_race(championship, tmp_path / "race.html").as_uri(), **PHONE)
    race, race_count = page.locator("[name=race] :checked"), page.locator(".race-count")
    page.locator("[name=race]").select_option(index=2)
    skip_to_finish(page)
    click_button(page, "drive")
    expect(race).to_contain_text("1 of 3")
    expect(race_count).to_have_text("after 0 of 3")
    click_button(page, "undo-action")
    expect(race).to_contain_text("3 of 3")
    expect(race_count).to_have_text("after 3 of 3")
