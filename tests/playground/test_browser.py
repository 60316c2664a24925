"""The page in headless Chromium. They skip without one, unless EDGEWISE_BROWSER is set."""

import os
import re
import shutil

import polars as pl
import pytest

import edgewise as ew
from edgewise.tasks.run import BASELINE
from playground.client import CLASSES, IDS, SOURCE, TARGET

OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)
PATIENCE = 180_000  # milliseconds: a first run compiles its kernels


@pytest.fixture(scope="module")
def opened(address):
    wanted = os.environ.get("EDGEWISE_BROWSER")
    browser = next(filter(None, map(shutil.which, [wanted or "chromium", "chromium", "google-chrome"])), None)
    if wanted:
        assert browser, "EDGEWISE_BROWSER is set, and no Chromium is on the PATH"
        from playwright import sync_api
    else:
        sync_api = pytest.importorskip("playwright.sync_api") if browser else pytest.skip("no Chromium")
    with sync_api.sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=browser, args=[*OFFLINE.split(), "--disable-sync"]
        )
        page = chromium.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        page.set_default_timeout(PATIENCE)
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.faults = []
        page.on("pageerror", lambda error: page.faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(address) or page.faults.append(sent.url))
        page.goto(address)
        page.wait_for_selector("#change:has-text('edges')")
        yield page
        chromium.close()


@pytest.fixture
def page(opened):
    yield opened
    assert not opened.faults and opened.locator("#problem").is_hidden()


def choose(page, source, **settings):
    with page.expect_response("**/api/edges"):
        page.select_option("#source", source)
    page.locator("#more").evaluate("details => details.open = true")
    page.uncheck("#set-baselines")
    page.uncheck("#slow")
    for name, value in settings.items():
        page.fill(f"#set-{name}", str(value))


def press(page, text):
    page.click(f"#train:text-is('{text}')")


def train(page, stop=False):
    """Train, and give the run's number."""
    with page.expect_response(
        lambda answer: answer.url.endswith("/api/runs") and answer.request.method == "POST"
    ) as start:
        press(page, "Train")
    if stop:
        page.wait_for_selector("#loss .js-line", state="attached")
        first = picture(page, "embedding")
        eventually(page, lambda: picture(page, "embedding") != first)
        press(page, "Stop")
        press(page, "Skip the baselines")
    number = start.value.json()["number"]
    page.wait_for_selector(f"#takeaway:not([hidden]) #download[href='/api/runs/{number}/model']")
    return number


def eventually(page, holds):
    for _ in range(PATIENCE // 100):
        if holds():
            return
        page.wait_for_timeout(100)
    pytest.fail("The page never came to show it.")


def picture(page, canvas):
    return page.locator(f"#{canvas}").evaluate("canvas => canvas.toDataURL()")


def find(page, id):
    page.fill("#find", id)
    page.press("#find", "Enter")
    page.locator("#subject", has_text=re.compile(f" {re.escape(id)}$")).wait_for()


def test_train_perturb_click_and_take_away(page, client, monkeypatch):
    from edgewise.playground.runs import Run

    def until_skipped(run, doing, done, go_on=Run._go_on):
        if doing.startswith(BASELINE):
            run.skip.wait(PATIENCE / 1000)
        go_on(run, doing, done)

    monkeypatch.setattr(Run, "_go_on", until_skipped)
    choose(page, SOURCE, epochs=2000, patience=2000)
    page.check("#set-baselines")
    page.select_option("#set-model", "gcn")
    page.check("#slow")
    stopped = train(page, stop=True)
    assert re.search(r"--stop-at \d+ .*--no-baselines", page.inner_text("#command"))
    page.uncheck("#set-baselines")

    whole = picture(page, "graph")
    slider = page.locator("#percent").bounding_box()
    page.mouse.move(slider["x"] + slider["width"] / 2, slider["y"] + 2)
    page.mouse.down()
    page.mouse.move(slider["x"] - 20, slider["y"] + 2, steps=2)
    page.mouse.up()
    page.wait_for_selector("#change:text-is('−100% · 0 edges')")
    page.fill("#percent", "50")
    page.wait_for_selector("#change:text-is('+50% · 180 edges')")
    page.select_option("#set-model", "gat")
    page.fill("#set-hidden", "3")
    page.fill("#set-heads", "1")
    page.fill("#set-epochs", "3")
    train(page)
    eventually(
        page, lambda: picture(page, "graph") != whole and page.locator("#compare .js-line").count() >= 2
    )
    page.click("#copy")
    page.wait_for_selector("#copy:text-is('Copied')")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.endswith(
        "--model gat --hidden 16 --heads 2 --epochs 3 --patience 2000 --no-baselines --perturb 50"
    )
    with page.expect_download() as download:
        page.click("#download")
    assert ew.load(download.value.path()).settings.heads == 2

    drawing, box = client.ask("data", {"source": SOURCE})["drawing"], page.locator("#graph").bounding_box()
    spot = {
        axis: box[size] / 2 + drawing[axis][7] / max(map(abs, drawing[axis])) * (box[size] / 2 - 16)
        for axis, size in (("x", "width"), ("y", "height"))
    }
    page.click("#graph", position=spot)
    page.locator("#subject", has_text=IDS[7]).wait_for()
    assert page.inner_text("#tip").startswith(f"{IDS[7]}\n{TARGET}: {CLASSES[1]}\npredicted: <")
    for view in "attention", "explanation":
        page.click(f"#view [value={view}]")
        page.wait_for_selector(f"#neighbourhood[data-view={view}]")
    assert "<u>size</u>" in page.inner_text("#inspector")
    assert page.locator("#legend span").all_inner_texts() == [*CLASSES, "unlabelled"]
    assert page.locator("body :is(script, u, img[src=x]), #legend b").count() == 0

    page.locator("#runs tbody tr").nth(1).click()
    page.wait_for_selector("#change:text-is('120 edges')")
    assert page.input_value("#set-model") == "gcn"
    assert page.get_attribute("#download", "href") == f"/api/runs/{stopped}/model"
    shorten = "async values => values.map((await import('/static/format.js')).brief)"
    assert page.evaluate(shorten, [416374, 63769.2, 0, 1.23e-5]) == ["416K", "63,769", "0", "1.2e-5"]


def test_edit_a_graph_and_a_molecule(page):
    pytest.importorskip("rdkit")
    choose(page, "sample:letters")
    page.select_option("#set-model", "gcn")
    page.fill("#set-layers", "1")
    page.fill("#set-hidden", "3")
    page.fill("#set-epochs", "2")
    train(page)
    find(page, "0")
    before = page.inner_text("#prediction")
    nodes = page.locator("#sketch .node")
    count = nodes.count()
    nodes.first.click()
    page.click("#tools [value=A]")
    nodes.nth(1).click()
    page.click("#sketch", position={"x": 8, "y": 8})
    page.locator("#prediction .track b").first.wait_for()
    eventually(page, lambda: nodes.count() == count + 1 and page.inner_text("#prediction") != before)
    page.click("#reset")
    page.locator("#prediction .track b").first.wait_for(state="detached")
    assert page.inner_text("#prediction") == before

    choose(page, "compounds")
    train(page)
    with page.expect_download() as download:
        page.click("#download")
    page.fill("#smiles", "c1ccccc1")
    page.press("#smiles", "Enter")
    nodes.nth(6).wait_for(state="detached")
    page.click("#tools [value=O]")
    nodes.first.click()
    page.click("#sketch", position={"x": 8, "y": 8})
    eventually(page, lambda: page.input_value("#smiles") == "Oc1ccccc1")
    expected = ew.load(download.value.path()).predict(pl.DataFrame({"smiles": ["Oc1ccccc1"]}))["prediction"][
        0
    ]
    shown = page.locator("#prediction").evaluate("figure => figure.firstChild.data")
    assert float(shown) == pytest.approx(expected, rel=0.006)

    nodes.first.click()
    page.click("#sketch", position={"x": 8, "y": 200})
    assert "a carbon with too many bonds" in page.inner_text("#answer .wrong")
