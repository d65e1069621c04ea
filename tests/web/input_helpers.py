"""Simulated user input, for any page."""

import os

TIMEOUT_MS = int(os.environ.get("BROWSER_TIMEOUT_MS", 30_000))  # Long, because tests run in parallel.


def click_button(root, name):
    root.locator(f"button[name={name}]").click()


def set_slider(root, name, value):
    root.locator(f"input[name={name}]").fill(str(value))


def check_radio(root, name, value):
    root.locator(f"input[name={name}][value='{value}']").check()


def drag_mouse(page, points):
    """Press at the first of `points`, in viewport coordinates, and release at the last."""
    for index, point in enumerate(points):
        page.mouse.move(*point)
        if index == 0:
            page.mouse.down()
    page.mouse.up()


def swipe_touch(page, points):
    """Move one touch through `points`. The page must have been opened with `has_touch`."""
    session = page.context.new_cdp_session(page)
    for index, (x, y) in enumerate(points):
        event = {"type": "touchMove" if index else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        session.send("Input.dispatchTouchEvent", event)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def drop_file(drop_zone, file_name, content):
    """Drop a file with the bytes `content` on the element `drop_zone`."""
    drop_zone.evaluate(
        """(dropZone, [name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
            dropZone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }""",
        [file_name, list(content)],
    )


def navigate_away_and_back(page):
    """Go to another page of the site, then press Back."""
    page.goto(page.url.rsplit("#")[0].rsplit("/", 1)[0] + "/404.html")
    page.go_back()


def open_second_tab(page, url=None):
    """Open `url`, by default that of `page`, in a new tab that shares its local storage."""
    tab = page.context.new_page()
    tab.goto(url or page.url)
    return tab


def set_local_storage(page, items):
    """Store each text in `items` under its name, with the key prefix of the site that `page` shows."""
    page.evaluate(
        """(items) => Object.entries(items).forEach(([name, value]) =>
            localStorage.setItem(`nca-lab ${location.pathname.replace(/[^/]*$/, "")} ${name}`, value))""",
        items,
    )


def speed_up_clock(page):
    """Make every animation frame advance time by 100 ms, and count the requests in `frameRequests`.

    A running animation gets several frames for each one that is painted, because software painting costs the
    most. A request from outside a frame's callback, such as a test's, still waits for the next painted frame.
    """
    page.add_init_script("""{
        const FRAMES_PER_PAINT = 5;
        const request = requestAnimationFrame.bind(window);
        const callbacks = new Map();
        let [fakeTime, isScheduled] = [0, false];
        const runFrames = async () => {
            let ids = [...callbacks.keys()];
            for (let frame = 0; frame < FRAMES_PER_PAINT && ids.length; frame++) {
                fakeTime += 100;
                const lastId = frameRequests;
                for (const id of ids) {
                    const callback = callbacks.get(id);
                    try {
                        if (callbacks.delete(id)) callback(fakeTime);
                    } catch (error) {
                        reportError(error);
                    }
                }
                ids = [...callbacks.keys()].filter((id) => id > lastId);
                await null; // Mutation observers see each frame.
            }
            isScheduled = callbacks.size > 0 && request(runFrames);
        };
        window.frameRequests = 0;
        window.cancelAnimationFrame = (id) => callbacks.delete(id);
        window.requestAnimationFrame = (callback) => {
            callbacks.set(++frameRequests, callback);
            isScheduled ||= request(runFrames);
            return frameRequests;
        };
    }""")
