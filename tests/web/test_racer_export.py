"""The single file that `racer export` writes, in a browser."""

from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from racer.driver import Topology, spread_rays
from racer.standalone import export_page
from tests.web.input_helpers import check_radio, click_button, speed_up_clock
from tests.web.nca_helpers import read_pixels
from tests.web.racer_helpers import (
    PHONE,
    create_ring_track,
    drive_into_wall,
    format_lap_time,
    load_champion,
    play_until_text_changes,
)


def test_export_page_is_self_contained_and_matches_python(open_page, tmp_path):
    name = "</script><i>{{model}}"
    out = export_page(load_champion(), [create_ring_track(name=name)], tmp_path / "driver.html", name=name)
    requests = []

    def record_requests(page):
        speed_up_clock(page)
        page.on("request", lambda request: requests.append(request.url))

    page = open_page(out.as_uri(), before=record_requests, **PHONE)
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator("option")).to_contain_text(name)
    check_radio(page, "replay-pace", 4)
    assert play_until_text_changes(page.locator(".replay"), ".last-lap") == format_lap_time(
        load_champion(), create_ring_track()
    )
    click_button(page, "drive")
    drive_into_wall(page.locator(".banner"))
    assert requests == [out.as_uri()]


def test_export_page_draws_large_network(open_page, tmp_path):
    topology = Topology(rays=spread_rays(31), hidden=(64, 32, 16), outputs=2)
    genome = np.random.default_rng(0).normal(size=topology.genes).astype(np.float32)
    driver = replace(load_champion(), topology=topology, genome=genome)
    page = open_page(
        export_page(driver, [create_ring_track()], tmp_path / "large.html", name="large").as_uri(), **PHONE
    )
    red, green, _, alpha = np.moveaxis(read_pixels(page.locator(".graph")), -1, 0)
    assert ((red > green + 0.3) & (alpha > 0.3)).sum() > 500
    assert ((green > red + 0.3) & (alpha > 0.3)).sum() > 500


def test_export_page_fits_frames(open_page, tmp_path):
    out = export_page(
        load_champion(), [create_ring_track()], tmp_path / "driver.html", name="a long name " * 9
    )
    page = open_page(out.as_uri(), **PHONE)
    click_button(page, "drive")
    for width, height in [(300, 300), (374, 315), (560, 315), (700, 600), (390, 720), (844, 360)]:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [width, height]
        for part in page.locator(".viewport, .graph:visible, button:visible, [name=track]:visible").all():
            expect(part).to_be_in_viewport(ratio=0.99)
        assert page.locator(".viewport").bounding_box()["height"] > 200
        if width > 380:
            assert page.locator(".graph").bounding_box()["height"] > 170
