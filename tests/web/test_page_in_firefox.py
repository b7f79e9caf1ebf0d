"""The page's main path in Firefox. Playwright drives only its own build, so this uses Selenium."""

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.web.conftest import COLOURS, PATIENCE_MS, program

CARDS = ".grid:not([aria-busy]) .card"
REDS = [f"red {number}.png" for number in range(6)]
# Collects uncaught errors. It also keeps the system's file dialog shut, and leaves its field in
# the document, where WebDriver can fill it.
WATCH = """
    window.faults = [];
    for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
        addEventListener(kind, (e) => faults.push(`${e.message ?? e.reason ?? e.blockedURI}`));
    HTMLInputElement.prototype.click = function () { document.body.append(this); };
"""


class Firefox(webdriver.Firefox):
    def until(self, condition):
        waiting = WebDriverWait(self, PATIENCE_MS / 1000, 0.1, [StaleElementReferenceException])
        return waiting.until(lambda _: condition())

    def find(self, selector):
        return self.until(lambda: self.find_element(By.CSS_SELECTOR, selector))

    def click(self, name, within="body"):
        def clicked():
            scope = self.find_element(By.CSS_SELECTOR, within)
            for each in scope.find_elements(By.XPATH, f".//button[span='{name}']"):
                if each.is_displayed():
                    self.execute_script("arguments[0].scrollIntoView({block: 'center'})", each)
                    each.click()
                    return True
            return False

        self.until(clicked)

    def press(self, *keys):
        ActionChains(self).send_keys(*keys).perform()

    def shown(self):
        ids = "return [...document.querySelectorAll(arguments[0])].map((card) => card.dataset.id)"
        return self.execute_script(ids, CARDS)


@pytest.fixture
def firefox(tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    preferences = {
        "network.dns.disabled": True,  # or it calls its maker
        "network.proxy.type": 0,
        "ui.prefersReducedMotion": 1,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        "browser.download.alwaysOpenPanel": False,
    }
    for name, value in preferences.items():
        options.set_preference(name, value)
    with Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as made:
        made.set_window_size(1280, 900)
        yield made


def test_files_are_added_marked_ranked_taught_and_exported(firefox, site, picture, tmp_path):
    files = {tmp_path / f"{c} {number}.png": picture(c) for c in COLOURS for number in range(6)}
    for path, content in files.items():
        path.write_bytes(content)
    firefox.get(site.server.url)
    firefox.execute_script(WATCH)
    firefox.click("New collection")
    firefox.find("dialog input[name=name]").send_keys("in Firefox", Keys.ENTER)
    firefox.click("Choose files", within=".state")
    firefox.find("input[type=file]").send_keys("\n".join(map(str, files)))
    firefox.until(lambda: len(firefox.shown()) == len(files))
    firefox.until(lambda: firefox.find(f"{CARDS} img").get_property("naturalWidth") == 64)
    firefox.click("Dismiss", within=".tray")

    firefox.click("Right", within="[data-id='red 0.png']")
    firefox.click("Enlarge", within="[data-id='blue 0.png']")
    firefox.until(lambda: firefox.find(".stage img").get_property("naturalWidth") == 64)
    ActionChains(firefox).drag_and_drop_by_offset(firefox.find(".stage img"), 90, 60).perform()
    width, height = (firefox.find(".stage rect").get_dom_attribute(s) for s in ("width", "height"))
    assert float(width) / float(height) == pytest.approx(90 / 60, abs=0.1)
    firefox.press(Keys.ESCAPE, "n", Keys.ESCAPE)
    firefox.click("Update results")
    firefox.until(lambda: len(firefox.shown()) == len(files) - 2)
    assert sorted(firefox.shown()[:5]) == REDS[1:]

    firefox.click("Teach it")
    firefox.until(lambda: 0 < len(firefox.shown()) < len(files) - 2)
    firefox.press(Keys.RIGHT, *("y" if each in REDS else "n" for each in firefox.shown()))
    firefox.click("Finish")
    firefox.until(lambda: "6 matches" in firefox.find(".cutoff[aria-busy=false] .matches").text)
    firefox.click("Export")
    # The file is empty until all of it has come.
    (table,) = firefox.until(lambda: [f for f in tmp_path.glob("*.csv") if f.stat().st_size])
    assert sorted(row.split(",")[0] for row in table.read_text().splitlines()[1:]) == REDS
    assert firefox.execute_script("return faults") == []
