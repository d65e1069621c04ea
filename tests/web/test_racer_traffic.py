"""Slower cars: in the replay, in the page's evolution and in the last chapter."""

from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from racer.driver import add_radar_weights
from racer.evaluate import evaluate
from racer.evolution.mirror import is_symmetric
from racer.export import load_driver, load_model
from tests.web.input_helpers import check_radio, click_button, set_slider, speed_up_clock
from tests.web.racer_helpers import (
    LONG_TIMEOUT,
    PHONE,
    PURPLE,
    click_download,
    find_pixels,
    load_overtaker,
    open_section,
    play_until_text_changes,
    publish_driver,
)


def test_replay_traffic_matches_python(open_page):
    replay = open_section(open_page("racer.html#overtaker", before=speed_up_clock, **PHONE), ".replay")
    canvas, traffic = replay.locator(".viewport canvas"), replay.locator("[name=traffic]")
    expect(traffic).to_be_checked()
    check_radio(replay, "view", "whole")
    assert len(find_pixels(canvas, PURPLE)) > 50
    laps = evaluate(load_overtaker(), load_model("gallery/overtaker")[1], traffic=True, threads=1)
    lap = min((lap for lap in laps if lap.completed), key=lambda lap: lap.lap_time)
    replay.locator("[name=track]").select_option(index=laps.index(lap))
    check_radio(replay, "replay-pace", 4)
    assert play_until_text_changes(replay, ".last-lap") == f"{lap.lap_time:.2f}"
    traffic.uncheck()
    assert len(find_pixels(canvas, PURPLE)) == 0


def test_evolution_traffic_adds_radar_and_keeps_weights(open_page, site, tmp_path):
    publish_driver(site)
    page = open_page("racer.html", web=site, **PHONE)
    evolution = open_section(page, ".evolution")
    generation = evolution.locator(".generation")
    set_slider(evolution, "population", 20)
    click_button(evolution, "skip")
    expect(generation).to_have_text("1")
    lone = load_driver(click_download(evolution, tmp_path))

    evolution.get_by_label("The champion").fill("mi ñandú; x")
    with page.expect_download() as started:  # in one instant, before another generation is evaluated
        evolution.evaluate(
            "(root) => ['traffic', 'download'].map((name) => root.querySelector(`[name=${name}]`).click())"
        )
    file = tmp_path / started.value.suggested_filename
    started.value.save_as(file)
    assert np.array_equal(load_driver(file).genome, add_radar_weights(lone.genome, lone.topology))
    expect(evolution.locator(".command")).to_contain_text("racer evolve --from mi-ñandú-x.json --traffic")
    click_button(evolution, "skip")
    expect(generation).to_have_text("2")
    assert len(find_pixels(evolution.locator(".viewport canvas"), PURPLE)) > 20

    page.reload()
    expect(open_section(page, ".evolution").locator("[name=traffic]")).to_be_checked()
    evolved = load_driver(click_download(evolution, tmp_path, then="enter"))
    assert evolved.topology.radar and is_symmetric(evolved.genome, evolved.topology)
    expect(page.locator(".leaderboard").get_by_title("mi-ñandú-x")).to_be_visible(**LONG_TIMEOUT)
    expect(page.locator(".ghosts")).to_be_hidden()


def test_overtaking_demo_needs_radar(open_page):
    driver, tracks = load_model("gallery/overtaker")
    inputs, units = driver.topology.layers[:2]
    blind = replace(driver, genome=driver.genome.copy())
    blind.genome[: inputs * units].reshape(units, inputs)[:, len(driver.topology.rays) + 1 :] = 0
    seeing, laps_without_radar = (evaluate(item, tracks, traffic=True, threads=1) for item in (driver, blind))
    assert sum(lap.completed for lap in seeing) > len(tracks) / 2
    assert sum(lap.ending == "collided" for lap in laps_without_radar) > len(tracks) / 2
    assert all(lap.completed for lap in evaluate(blind, tracks, threads=1))  # it still knows how to drive

    page = open_page("racer-chapters.html#overtaking", before=speed_up_clock, **PHONE)
    card = page.locator("#overtaking .card")
    card.scroll_into_view_if_needed()
    lap = seeing[0]
    expect(card.locator(".decision")).to_have_text(
        f"It laps in {lap.lap_time:.2f} s, and passes {lap.overtakes} cars."
    )
    expect(card.locator(".readings b")).to_have_text(["0.00"] * 5)
    click_button(card, "play")
    page.wait_for_function(
        "[...document.querySelectorAll('#overtaking b')].some((lane) => lane.textContent > 0.5)"
    )
    click_button(card, "play")
    card.locator("[name=radar]").uncheck()
    crash = next(lap for lap in laps_without_radar if lap.ending == "collided")
    card.locator("[name=track]").select_option(index=laps_without_radar.index(crash))
    expect(card.locator(".decision")).to_contain_text(f"It hit a car {int(100 * crash.progress)}% of the way")
