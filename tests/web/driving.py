"""Steps that the page's tests share."""

import re
from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
from playwright.sync_api import expect

MARKUP = '<img src=x onerror="document.title=1"> & <b>#?/%'
POLL_MS = 6000  # the longest that the page waits before it looks for others' marks


def place(**parts):
    return f"/?{urlencode(parts)}"


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def cards(page):
    return page.locator(".grid:not([aria-busy]) .card")


def shown(page):
    expect(cards(page).first).to_be_visible()
    return cards(page).evaluate_all("cards => cards.map((card) => card.dataset.id)")


def expect_first(page, pattern):
    expect(cards(page).first).to_have_attribute("data-id", re.compile(pattern))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def session_of(page):
    expect(page).to_have_url(re.compile("session="))
    return parse_qs(urlsplit(page.url).query)["session"][0]


def stored(site, page):
    return site.call("GET", f"/sessions/{session_of(page)}")


def update(page):
    """Asks for new results, which wait until every mark is saved."""
    with page.expect_response(re.compile("/ranking")):
        button(page, "Update results").click()
    return shown(page)


def taught(site, collection, **settings):
    labels = {
        "positive": [f"red/{n}.png" for n in range(4)],
        "negative": ["green/0.png", "green/1.png", "blue/0.png", "blue/1.png"],
    }
    session = site.call("POST", f"/collections/{collection}/sessions", json=labels | settings)
    return place(collection=collection, session=session["id"])


def in_project(site, collection, **settings):
    """The id and the URL of a new project with the classes `a` and `b`."""
    body = {"name": "kinds", "classes": {"a": {}, "b": {}}} | settings
    project = site.call("POST", f"/collections/{collection}/projects", json=body)["id"]
    return project, place(project=project)


def asked(page):
    return page.locator(".question [data-id]").get_attribute("data-id")


def hold(page, url):
    """A list that gets the next request for the URL, which waits until the test lets it go."""
    held = []
    page.route(url, lambda route: held.append(route), times=1)
    return held


def refuse(route, status, detail):
    route.fulfill(status=status, json={"detail": detail}, headers={"Retry-After": "0"})


def drop(page, paths, x):
    """As the system does it, so that a folder arrives as a folder."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}

    def send(kind):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "x": x, "y": 400, "data": data})

    send("dragEnter")
    # A move during which the page changes under the pointer gives no `dragover`.
    for _ in range(20):
        send("dragOver")
        if page.locator(".drop").count():
            break
    for kind in ("dragOver", "dragOver", "drop"):
        send(kind)


def card(page, item_id):
    return page.locator(f".card[data-id='{item_id}']")


def with_vectors(site, metadata, vectors=None):
    """A collection of the user's own vectors. `metadata` has each item's, by id."""
    name = site.create(features={"v": {"dim": 16}})
    if vectors is None:
        vectors = np.random.default_rng(0).normal(size=(len(metadata), 16))
    items = [
        {"id": key, "vectors": {"v": vector.tolist()}, "metadata": fields}
        for (key, fields), vector in zip(metadata.items(), vectors, strict=True)
    ]
    for start in range(0, len(items), 5000):
        site.call("POST", f"/collections/{name}/items", json={"items": items[start : start + 5000]})
    return name


def with_clock(page):
    """For `before`. The page's timers run as usual, but can be put forward."""
    page.clock.install()


def expect_marks_of_two(site, ada, bob):
    """Each sees the other's mark without a reload, and undo takes back only one's own.

    Their pages need `with_clock`.
    """
    ids = shown(ada)
    assert shown(bob) == ids

    def click(page, target):
        with page.expect_response(lambda reply: reply.request.method == "POST"):
            target.click()
        for each in (ada, bob):
            each.clock.fast_forward(POLL_MS)

    click(ada, button(card(ada, ids[0]), "Right"))
    expect(card(bob, ids[0])).to_have_attribute("data-label", "positive")
    click(bob, button(card(bob, ids[1]), "Wrong"))
    expect(card(ada, ids[1])).to_have_attribute("data-label", "negative")
    click(ada, button(ada, "Undo"))
    expect(card(bob, ids[0])).to_have_attribute("data-label", "")
    expect(button(ada, "Undo")).to_be_disabled()
    session = stored(site, ada)
    assert (session["positive"][4:], session["negative"][4:]) == ([], ids[1:2])
    return ids[1]
