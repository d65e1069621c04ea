"""Rebuild the link previews and the README's animations: `scripts/run python scripts/previews.py`.

A link's preview is a screenshot of its laboratory, restyled to fit and paused at a fixed time.
It needs Chromium on the PATH.
"""

import io

from environment import ROOT, find_browser
from PIL import Image
from playwright.sync_api import sync_playwright

from labkit.site import get_pages_directory
from nca_lab.model import load_model
from nca_lab.render import render

AUTOMATON = """async () => {
    for (const src of ["nca-player.js", "modelos/gallery/regenerar.js"]) {
        await new Promise((onload) =>
            document.head.append(Object.assign(document.createElement("script"), { src, onload })));
    }
    const model = NCA_MODELOS.regenerar;
    const automaton = new NCA.Automaton(model);
    const grow = (steps) => () => automaton.step(steps);
    const stages = [grow(6), grow(20), grow(174), () => automaton.erase(28, 29, 12), grow(300)];
    const row = Object.assign(document.createElement("div"), { className: "snapshots" });
    for (const advance of stages) {
        const plate = new NCAPlate(Object.assign(document.createElement("canvas"), { className: "plate" }));
        plate.crop = { left: (model.width - 50) / 2, top: (model.height - 50) / 2, width: 50, height: 50 };
        advance();
        plate.drawCells(automaton);
        row.append(plate.canvas);
    }
    document.querySelector(".lede").textContent = "One cell, one tiny neural network, live in your browser.";
    document.querySelector(".intro").after(row);
}"""
AUTOMATON_STYLE = """
    nav, footer, main > :not(.intro, .snapshots) { display: none !important; }
    .site-header, main { padding-inline: 64px; }
    .site-header { padding-top: 76px; }
    .brand { font-size: 28px; }
    .brand img { width: 34px; height: 34px; }
    h1 { font-size: 72px; white-space: nowrap; }
    .lede { margin-block: 8px 26px; font-size: 28px; }
"""
RACER = """() => new Promise((resolve) => {
    const [play, clock] = ["[name=play]", ".clock"].map((selector) => document.querySelector(selector));
    const observer = new MutationObserver(() => {
        if (Number(clock.textContent) < 12) return;
        observer.disconnect();
        play.click();
        resolve();
    });
    observer.observe(clock, { childList: true });
    play.click();
})"""
RACER_STYLE = """
    .site-header, .lede, footer, .section, .control-panel, .key,
    .card:has(.chart) { display: none !important; }
    .intro { margin-block: 32px 18px; }
    h1 { font-size: 50px; }
    .viewport { height: 490px; aspect-ratio: auto; }
    .simulation-layout > .stack { gap: 0; }
    .graph { height: 422px; }
"""
PREVIEWS = {
    "preview.png": ("index.html#gallery/regenerar", AUTOMATON_STYLE, AUTOMATON),
    "racer/preview.png": ("racer.html#gallery/driver", RACER_STYLE, RACER),
}
FILMS = {"this-is-fine": "360x360", "family": "220x220", "walking": "220x220"}


def main() -> None:
    for name, frame in FILMS.items():
        print("Wrote", render(load_model(f"gallery/{name}"), ROOT / "docs" / f"{name}.webp", frame=frame))
    texture = load_model("gallery/pebbles")
    print("Wrote", render(texture, ROOT / "docs" / "pebbles.webp", frame="160x160", seconds=3, loop=True))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser())
        for name, (address, style, script) in PREVIEWS.items():
            page = browser.new_page(viewport={"width": 1200, "height": 630}, reduced_motion="reduce")
            page.goto(f"{get_pages_directory().as_uri()}/{address}")
            page.wait_for_function("!document.querySelector('[inert]')")
            page.add_style_tag(content=style)
            page.evaluate(script)
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            picture.save(get_pages_directory() / name, optimize=True)
            print(f"Wrote {get_pages_directory() / name}")
            page.close()


if __name__ == "__main__":
    main()
