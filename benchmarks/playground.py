"""How long the playground takes to answer, from an action in headless Chromium to the change of the page.

python benchmarks/playground.py. It needs the `play` extra, Playwright, and `chromium` on the PATH.
"""

import shutil
from statistics import median

from playwright.sync_api import sync_playwright

from edgewise.graph.generators import block_model
from edgewise.playground import serving
from harness import record

OFFLINE = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
# Acts on a control, and gives the milliseconds until the frame that follows a match of `selector`.
TIMED = """async ([control, value, event, selector, text]) => {
    const frame = () => new Promise(requestAnimationFrame);
    const [element, start] = [document.querySelector(control), performance.now()];
    if (value) element.value = value;
    element.dispatchEvent(new KeyboardEvent(event, { key: "Enter" }));
    while (!document.querySelector(selector)?.textContent.includes(text)) await frame();
    await frame();
    return performance.now() - start;
}"""


def seconds(page, control, event, selector, text="", value=None):
    return page.evaluate(TIMED, [control, value, event, selector, text]) / 1000


def first_update(page):
    """Until both the loss and the embedding are drawn. The run is then stopped."""
    drawn = "body:has(#train.stop):has(#no-embedding[hidden]) #loss:not([hidden]) .trace"
    waited = seconds(page, "#train", "click", drawn)
    return waited, seconds(page, "#train", "click", "#takeaway:not([hidden])")


def skip(page, baseline):
    """From a click on Skip, as soon as this baseline is training, until the scores."""
    seconds(page, "#train", "click", "#status", "Epoch")
    seconds(page, "#train", "click", "#status", f"baselines\n{baseline}")
    return seconds(page, "#train", "click", "#takeaway:not([hidden])")


def main():
    large = block_model(nodes=100_000, classes=8, degree=10)
    with serving(large, port=0) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE.split())
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(address)
        page.wait_for_selector("#neighbourhood")
        times = {"open the page": page.evaluate("performance.now()") / 1000}
        for percent, shown in ("-40", "−40"), ("40", "+40"):
            times[f"slider to {percent}%"] = seconds(
                page, "#percent", "input", "#change", f"{shown}%", percent
            )
        times["first update"], times["stop"] = first_update(page)
        times["a node"] = seconds(page, "#find", "keydown", "#subject", "77777", "77777")
        times["its explanation"] = seconds(page, "[value=explanation]", "click", "[data-view=explanation]")
        page.click("#more summary")
        page.check("#set-baselines")
        times |= {f"skip {baseline}": skip(page, baseline) for baseline in ("mlp", "trees")}
        for action, waited in times.items():
            record("playground", f"{action}, 100,000 nodes", {"edgewise": {"ms": 1e3 * waited}})

        seconds(page, "#source", "change", "#change", "5,278", "cora")
        page.uncheck("#set-baselines")  # they follow the first update, and are not timed
        _, *warm = (first_update(page)[0] for _ in range(6))
        record("playground", "first update, Cora", {"edgewise": {"ms": 1e3 * median(warm)}})


if __name__ == "__main__":
    main()
