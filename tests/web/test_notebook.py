"""The example notebook in a real kernel, and the widget in a browser."""

import json
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

from tests.client.samples import blobs
from warmer.client import Warmer

NOTEBOOK = Path(__file__).parents[2] / "examples/sevens.ipynb"
# In place of Jupyter, the page keeps the widget's messages for the test to pass on.
HOST = """async ({ code, view }) => {
    window.handlers = {}; window.sent = []; window.view = view;
    const model = {
        get: () => window.view,
        on: (event, handler) => { handlers[event] = handler; },
        send: (message) => sent.push(message),
    };
    const widget = await import(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
    widget.default.render({ model, el: document.body });
}"""


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    pictures, widget, frame, accuracy = (
        cell.outputs[-1].data for cell in notebook.cells if cell.cell_type == "code"
    )
    assert pictures["text/html"].count('<img src="data:image/png') == 6
    assert "application/vnd.jupyter.widget-view+json" in widget
    assert frame["text/html"].count("<td>7</td>") == 5
    assert 0.5 < float(accuracy["text/plain"]) <= 1
    assert len(json.dumps(widget)) < 1000


@pytest.fixture
def session(site):
    with Warmer(site.server.url) as warmer:
        points = warmer.collection(site.create(features={"v": {"dim": 8}}))
        points.upsert([f"<i>{row}" for row in range(30)], blobs(30))
        yield points.start("<i>0")


def test_a_person_labels_in_the_widget(browser, session):
    widget, page = session.widget(size=4), browser.new_page()
    page.evaluate(HOST, {"code": widget._esm, "view": widget.view})
    widget.observe(
        lambda change: page.evaluate("v => { view = v; handlers['change:view'](); }", change.new),
        "view",
    )
    widget.send = lambda answer: page.evaluate("a => handlers['msg:custom'](a)", answer)

    def press(name):
        page.get_by_role("button", name=name).click()
        widget._handle_custom_msg(page.evaluate("sent.pop()"), [])

    cards, pressed = page.locator("[data-id]"), page.locator("[aria-pressed=true]")
    first = cards.locator("figcaption span").all_inner_texts()
    cards.nth(0).get_by_text("Right").click()
    page.get_by_text("Mark the rest wrong").click()
    cards.nth(3).get_by_text("Wrong").click()  # takes the mark away
    press("Save")
    info = session.info()
    assert (set(info.positive), set(info.negative)) == ({"<i>0", first[0]}, set(first[1:3]))
    expect(page.get_by_role("status")).to_have_text(
        f"2 right and 2 wrong so far. {session.progress().reason}"
    )
    assert not set(first) & set(cards.locator("figcaption span").all_inner_texts())

    press("Undo")
    assert (session.info().positive, session.info().negative) == (["<i>0"], [])
    assert cards.locator("figcaption span").all_inner_texts() == first
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()

    session.delete()
    press("Save")
    expect(page.get_by_role("alert")).to_contain_text("no session")
    expect(pressed).to_have_count(3)
