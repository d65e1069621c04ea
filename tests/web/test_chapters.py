"""chapters.html: every widget runs, on the real scripts."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from labkit.site import get_pages_directory
from labkit.site.catalogue import list_model_files
from tests.web.input_helpers import click_button
from tests.web.nca_helpers import (
    PAUSED,
    add_decoder,
    create_cued_model,
    create_flood_model,
    create_texture_model,
    drag_through_cells,
    get_cell_position,
    get_non_white_mask,
    play_steps,
    read_displayed_errors,
    read_pixels,
    read_step_count,
    write_gallery_models,
)


@pytest.fixture
def chapters_page(open_page, small_site):
    colours = {"red": (1, 0, 0), "blue": (0, 0, 1)}
    for file in list_model_files(small_site / "modelos" / "gallery"):
        if file.stem not in ("crecer", "persistir", "regenerar"):
            file.unlink()
    write_gallery_models(small_site, ["family"], create_cued_model(colours))
    write_gallery_models(small_site, ["loop"], create_cued_model(colours, beat=12, frameMs=200, fireRate=1))
    write_gallery_models(small_site, ["fine"], add_decoder(create_flood_model((1, 0, 0))))
    write_gallery_models(small_site, ["texture"], create_texture_model((0, 1, 0)))
    return open_page("chapters.html", web=small_site, **PAUSED)


def scroll_to_widget(chapters_page, selector):
    """The widget, once it has started."""
    widget = chapters_page.locator(selector)
    widget.scroll_into_view_if_needed()
    widget.locator("canvas[width]").first.wait_for()
    return widget


def test_contents_links_lead_to_eight_chapters(chapters_page):
    links = chapters_page.locator(".contents a").all()
    assert len(links) == 8
    for link in links:
        link.click()
        expect(chapters_page.locator(":target h2")).to_have_text(link.inner_text())


def test_widgets_can_be_cut_reset_and_played(chapters_page):
    decisions = [f".decision.{name}" for name in ("firing", "rotation", "threshold", "eraser")]
    for selector in ["#idea .card", "#cell .card", "#step .card", ".checkpoints", ".experiments", *decisions]:
        widget = scroll_to_widget(chapters_page, selector)
        plate = widget.locator("canvas.plate").nth(3 if selector == "#step .card" else 0)
        whole = get_non_white_mask(plate).sum()
        click_button(widget, "cut")
        assert 0.3 * whole < get_non_white_mask(plate).sum() < 0.7 * whole, selector
        click_button(widget, "reset")
        assert get_non_white_mask(plate).sum() <= 9, selector
        play_steps(widget, 6)
        assert get_non_white_mask(plate).sum() > 9, selector


def test_cell_inspector_reads_cell_under_pointer(chapters_page):
    widget = scroll_to_widget(chapters_page, "#cell .card")
    chapters_page.mouse.move(*get_cell_position(widget.locator("canvas.plate"), 5, 0))
    expect(widget.locator(".cell-status")).to_have_text("row 5, column 0: alive")
    expect(widget.locator(".numbers tr").nth(1).locator("td")).to_have_text(["1.00", "0.50", "0.00", "0.00"])


def test_step_phases_match_their_captions(chapters_page):
    widget = scroll_to_widget(chapters_page, "#step .card")
    alive, firing, _, _ = widget.locator("canvas").all()
    click_button(widget, "reset")
    assert get_non_white_mask(alive).sum() == 9
    for _ in range(3):
        cells, fired = get_non_white_mask(alive).sum(), (read_pixels(firing)[..., 0] < 0.5).sum()
        captions = widget.locator("figcaption span").all_inner_texts()
        counts = [int(caption.split()[0]) for caption in (captions[0], captions[1], captions[3])]
        click_button(widget, "step")
        assert counts == [cells, fired, get_non_white_mask(alive).sum() - cells]
        assert get_non_white_mask(alive).any(0).sum() <= 3 + 2 * read_step_count(
            widget
        )  # life spreads by one cell a step at most
    assert read_step_count(widget) == 3


def test_comparison_erases_selected_channels_and_ablation_tables_are_filled(chapters_page):
    eraser = scroll_to_widget(chapters_page, ".decision.eraser")
    plates = eraser.locator("canvas").all()
    drag_through_cells(plates[0], (10, 16))
    assert [read_pixels(plate)[10, 16, :3].tolist() for plate in plates] == [[1, 1, 1], [0, 0, 0], [1, 0, 0]]
    click_button(eraser, "wound")
    everything, colour, hidden = read_displayed_errors(eraser)
    assert everything > colour > hidden
    click_button(eraser, "cut")
    assert [read_pixels(plate)[16, 28, :3].tolist() for plate in plates] == [[1, 1, 1], [0, 0, 0], [1, 0, 0]]

    expect(chapters_page.locator("table.data")).to_have_count(5)
    for table in chapters_page.locator("table.data").all():
        expect(table.locator("tbody tr").last).to_have_text(re.compile(r"\D+(\d\.\de−\d){2}\d+%$"))


def test_chapters_find_models_for_cues_detail_and_textures(chapters_page):
    family = scroll_to_widget(chapters_page, ".multi-target")
    family.get_by_role("button", name="blue").click()
    play_steps(family, 30)
    assert read_pixels(family.locator("canvas"))[8, 12, :3] == pytest.approx([0, 0, 1], abs=0.1)

    loop = scroll_to_widget(chapters_page, ".animation")
    expect(loop.locator(".frame")).to_have_text("cue 1 of 2")
    assert read_pixels(loop.locator("canvas"))[8, 12, :3] == pytest.approx([0, 0, 1], abs=0.01)

    decoded = scroll_to_widget(chapters_page, ".decoded")
    expect(decoded.locator(".fine")).to_have_attribute("width", "48")
    drag_through_cells(decoded.locator(".fine"), (16, 24))
    assert (
        not get_non_white_mask(decoded.locator(".cells"))[8, 12]
        and get_non_white_mask(decoded.locator(".cells"))[8, 2]
    )

    texture = scroll_to_widget(chapters_page, ".texture")
    click_button(texture, "cut")
    tile = read_pixels(texture.locator("canvas").first)
    assert tile[8, [2, 20], :3] == pytest.approx(np.array([[0, 1, 0], [0.5, 0.5, 0.5]]), abs=0.01)
    assert (read_pixels(texture.locator(".tiles")) == np.tile(tile, (2, 2, 1))).all()


def test_quoted_step_matches_nca_js(chapters_page):
    source = re.sub(r"\s+", " ", (get_pages_directory() / "nca.js").read_text(encoding="utf-8"))
    assert re.sub(r"\s+", " ", chapters_page.locator("#step pre").inner_text()) in source
