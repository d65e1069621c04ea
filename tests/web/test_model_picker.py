"""index.html: choosing a model, and the errors for a missing or corrupt one."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from labkit.site import publish_model
from labkit.site.catalogue import update_catalogue
from tests.web.input_helpers import drop_file, navigate_away_and_back, set_slider
from tests.web.nca_helpers import (
    PAUSED,
    create_flood_model,
    create_model_file,
    create_solid_image_url,
    read_pixels,
)

RED, BLUE = (1, 0, 0), (0, 0, 1)
OFF_SCREEN = {"viewport": {"width": 800, "height": 100}}  # The automaton is then out of view, and idle.
SPECIAL_NAME = "Ñu's #1 & 100% <b>"


def read_viewer_pixels(page):
    return read_pixels(page.locator(".viewer:not([inert]) canvas.plate"))


def test_model_picker_follows_url_and_buttons(open_page, site):
    name = SPECIAL_NAME.replace("<b>", "x")  # Windows has no file with < in its name
    publish_model(create_model_file(name, create_flood_model(BLUE, credit=SPECIAL_NAME)), site)
    publish_model(
        create_model_file(
            "regenerar", create_flood_model(RED, card={"thumbnail": create_solid_image_url("red")})
        ),
        site,
    )
    page = open_page("index.html", web=site, **PAUSED)
    assert read_viewer_pixels(page)[8, 12, :3] == pytest.approx(RED)  # the newest, which hides the gallery's
    assert page.locator(".model-picker img").first.get_attribute("src") == create_solid_image_url("red")

    page.get_by_role("button", name=name).click()
    expect(page.locator(".about")).to_contain_text(SPECIAL_NAME)
    expect(page.locator(".model-picker [aria-pressed=true]")).to_contain_text(name)
    page.reload()
    assert read_viewer_pixels(page)[8, 12, :3] == pytest.approx(BLUE)

    page.locator(".model-picker [title=regenerar]").last.click()
    expect(page.locator(".about")).to_contain_text("72×72")
    assert page.url.endswith("#gallery/regenerar")
    page.go_back()
    expect(page.locator(".about")).to_contain_text(SPECIAL_NAME)

    for page_url, colour in {quote(name, safe=""): BLUE, "regenerar": RED}.items():
        assert read_viewer_pixels(open_page(f"index.html#{page_url}", web=site, **PAUSED))[
            8, 12, :3
        ] == pytest.approx(colour)


def test_model_picker_has_arrows_towards_hidden_models(open_page):
    page = open_page("index.html", viewport={"width": 900, "height": 300}, **PAUSED)
    for name in ("family", "walking"):
        expect(page.locator(f".model-picker [title={name}]")).to_be_in_viewport()
    forward, back = page.get_by_label("More models"), page.get_by_label("Earlier models")
    expect(back).to_be_hidden()
    forward.click()
    expect(back).to_be_visible()
    page.locator(".model-picker button").last.evaluate("button => button.scrollIntoView({ inline: 'start' })")
    expect(forward).to_be_hidden()


def test_model_router_reports_unknown_name_as_text(open_page):
    page = open_page(f"index.html#{quote(SPECIAL_NAME)}", **OFF_SCREEN)
    expect(page.locator("main > .notice")).to_have_text(
        f"There is no automaton called “{SPECIAL_NAME}” on this site."
    )
    expect(page.locator(".about")).to_contain_text("72×72")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (None, "mine.js is missing"),
        (lambda text: text[: len(text) // 2], "mine.js is corrupt or truncated"),
        (lambda text: text.replace('"weights":"', '"weights":"AAAA'), "its weights are corrupt"),
        (lambda text: text.replace('"format":1', '"format":99'), "a later release"),
        (lambda text: text.replace('"width":24', '"width":-1'), "its sizes are invalid"),
        (lambda text: text.replace('"width":24', '"width":1000000'), "larger than any model"),
        (lambda text: text.replace("NCA_MODELOS", "RACER_MODELOS"), "mine.js is corrupt"),
    ],
)
def test_model_router_reports_invalid_model_and_falls_back(open_page, site, damage, message):
    file = publish_model(create_model_file("mine", create_flood_model(RED)), site)
    if damage:
        file.write_text(damage(file.read_text(encoding="utf-8")), encoding="utf-8")
    else:
        file.unlink()
    page = open_page("index.html#mine", web=site, allow=["ERR_FILE_NOT_FOUND", "SyntaxError"], **OFF_SCREEN)
    expect(page.locator("main > .notice")).to_contain_text(message)
    expect(page.locator(".about")).to_contain_text("72×72")


@pytest.mark.parametrize("page_url", ["index.html", "garden.html", "chapters.html"])
def test_pages_report_missing_gallery(open_page, site, page_url):
    (site / "modelos" / "gallery" / "catalogue.js").unlink()
    page = open_page(page_url, web=site, allow=["ERR_FILE_NOT_FOUND"], **OFF_SCREEN)
    expect(page.locator("main > .notice")).to_contain_text("The gallery is missing")


def add_model(site, name, colour, file=None):
    """A model whose credit says which it is."""
    script = create_model_file(
        name, create_flood_model(colour, credit=f"{file or name} {colour}")
    ).to_script()
    (site / "modelos" / f"{file or name}.js").write_text(script, encoding="utf-8")
    update_catalogue(site / "modelos")


def test_model_router_finds_new_models_on_caching_host(open_page, site, site_url):
    page = open_page(f"{site_url}/index.html#regenerar", cache=True, **OFF_SCREEN)
    about = page.locator(".about")
    expect(about).to_contain_text("72×72")
    for name, colour in [("regenerar", RED), ("mine", RED), ("mine", BLUE)]:
        add_model(site, name, colour)
        page.evaluate("name => location.assign(`#${name}`)", name)
        expect(about).to_contain_text(f"{name} {colour}")
        expect(page.locator(".model-picker [aria-pressed=true]")).to_have_text(f"{name} yours")
    add_model(site, "later", RED)
    page.reload()
    expect(page.locator(".model-picker [title=later]")).to_be_visible()


def test_find_model_matches_file_or_figure_name(open_page, site):
    add_model(site, "mine", RED)
    add_model(site, "mine", BLUE, file="pablo")
    page = open_page("index.html", web=site, **OFF_SCREEN)
    for name, title, text in [
        ("mine", "mine", f"mine {RED}"),
        ("pablo", "pablo", f"pablo {BLUE}"),
        ("lizard", "regenerar", "72×72"),
        ("alien-monster", "invader", "72×72"),
    ]:
        page.goto(f"{site.as_uri()}/index.html#{name}")
        expect(page.locator(".model-picker [aria-pressed=true]")).to_have_attribute("title", title)
        expect(page.locator(".about")).to_contain_text(text)


def test_open_model_parses_file_without_running_it(open_page, small_site):
    page = open_page("index.html", web=small_site, **PAUSED)
    script = create_model_file("theirs", create_flood_model(BLUE, credit="A gift")).to_script()
    for text, message in {
        f"{script}window.ran = true": "It is corrupt",
        "window.ran = true": "It holds no automaton",
        script.replace('"hidden":4', '"hidden":5'): "its weights are corrupt",
    }.items():
        drop_file(page.locator("h1"), "bad.js", text.encode())
        expect(page.locator(".model-bar .notice")).to_contain_text(message)
        expect(page.locator(".model-bar .notice")).to_be_in_viewport(ratio=1)
    assert not page.evaluate("'ran' in window")

    file = {"name": "regenerar.js", "mimeType": "text/javascript", "buffer": script.encode("utf-8-sig")}
    page.get_by_label("Open a model").set_input_files(file)
    expect(page.locator(".about")).to_contain_text("A gift")
    page.reload()
    assert read_viewer_pixels(page)[8, 12, :3] == pytest.approx(BLUE)
    expect(page.locator(".model-picker [aria-pressed=true]")).to_have_text("regenerar opened")


def test_controls_show_active_values_after_back(open_page, site):
    add_model(site, "mine", RED)
    page = open_page("index.html", web=site, **PAUSED)
    read_viewer_pixels(page)
    set_slider(page, "angle", 90)
    page.get_by_label("Plant").check()
    navigate_away_and_back(page)
    read_viewer_pixels(page)
    angle = page.locator("[name=angle]")
    assert (angle.input_value(), angle.get_attribute("aria-valuetext")) == ("0", "0°")
    expect(page.get_by_label("Erase", exact=True)).to_be_checked()


def test_not_found_page_links_home_in_subdirectory(open_page, site_url):
    page = open_page(f"{site_url}/no/such/page", allow=["status of 404"])
    expect(page.get_by_role("link")).to_have_attribute("href", f"{site_url}/")
