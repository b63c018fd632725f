import pytest
from browsers import resize
from conftest import TOWN
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from servers import GatedReader, serving, wait_until

from gebidaf import Collection
from gebidaf.serving.store import DocumentSet

BELL, FERRY = "What is the bell made of?", "When was the old ferry retired?"
# A script cannot make a dropped folder, so this one stands in for the browser's entries.
DROP = """
const entry = ([name, content], folder = "") => typeof content === "string"
  ? {isFile: true, fullPath: `${folder}/${name}`, file: (give) => give(new File([content], name))}
  : {isDirectory: true, fullPath: `${folder}/${name}`, createReader() {
      const rest = Object.entries(content).map((child) => entry(child, this.fullPath));
      return {readEntries: (give) => give(rest.splice(0, 1))};
    }};
const items = Object.entries(arguments[0]).map(([name, content]) => ({
  kind: "file", webkitGetAsEntry: () => entry([name, content]),
  getAsFile: () => new File([content], name)}));
const dataTransfer = {types: ["Files"], items};
document.dispatchEvent(Object.assign(new Event("drop"), {dataTransfer}));
"""
IN_VIEW = """
const box = document.querySelector(arguments[0]).getClientRects()[0];
const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
return Boolean(top?.closest(arguments[0]));
"""


class Page:
    def __init__(self, browser, client):
        self.browser = browser
        resize(browser, 1200, 800)
        browser.get(f"{client.base_url}/docs")
        browser.execute_script("sessionStorage.clear()")
        browser.get(str(client.base_url))
        wait_until(lambda: self.texts("#editor:not([hidden]), #viewer:not([hidden])"))

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)"
        return self.browser.execute_script(script, selector)

    def shows(self, selector, text):
        return wait_until(lambda: any(text in one for one in self.texts(selector)))

    def in_view(self, selector):
        return self.browser.execute_script(IN_VIEW, selector)

    def drop(self, files):
        self.browser.execute_script(DROP, files)

    def ask(self, question):
        self.find("#question").clear()
        self.find("#question").send_keys(question, Keys.ENTER)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def gated(reader):
    return GatedReader(reader)


@pytest.fixture(scope="module")
def client(gated):
    with serving(gated) as client:
        yield client


@pytest.fixture
def page(browser, client):
    return Page(browser, client)


def test_a_pasted_text_stays_text_and_is_marked_by_code_points(page):
    text = f"é <img src=x onerror=alert(1)> <b>Note</b>. 🚢🚢🚢 {TOWN}"
    page.browser.execute_script("arguments[0].value = arguments[1]", page.find("#context"), text)
    page.ask(BELL)
    assert wait_until(lambda: page.texts("#text mark")) == ["bronze"]
    assert page.texts("#text") == [text]
    assert page.texts("main img, main b") == []


def test_dropped_files_and_folders_are_all_read_or_named(page):
    town = f"<html><body><h1>Town</h1><p class='note'>{TOWN}</p></body></html>"
    folder = {".git": {"HEAD": "x"}, "cut.pdf": "%PDF-1.7 cut", "old": {"town #1?.html": town}}
    page.drop({"a.txt": "The sky is blue.", "notes": folder})
    page.ask(BELL)
    page.shows("#text mark", "bronze")
    assert page.texts("#documents .name") == ["a.txt", "notes/old/town #1?.html"]
    assert page.texts(".place")[0].startswith("notes/old/town #1?.html, line")
    assert "class=" not in page.texts("#text")[0]
    assert [reason.split(":")[0] for reason in page.texts("#skipped li")] == ["notes/cut.pdf"]

    page.browser.refresh()
    page.shows("#documents [aria-current=true]", "a.txt")
    page.find("#documents .close").click()
    page.shows("#documents [aria-current=true]", "town")
    page.find("#close-all").click()
    assert wait_until(lambda: page.find("#context").is_displayed())


def test_a_file_that_is_picked_again_is_read_again(page, tmp_path):
    for year in ("1974", "1988"):
        (tmp_path / "town.txt").write_text(TOWN.replace("1974", year))
        page.find("#file").send_keys(str(tmp_path / "town.txt"))
        page.shows("#text", year)
        assert page.texts(".answer") == []
        page.ask(FERRY)
        page.shows(".answer strong", year)
    assert page.texts("#documents .name") == ["town.txt"]
    assert page.find("#file").get_property("value") == ""


def test_only_the_last_question_is_answered(page, gated):
    page.drop({"town.txt": TOWN})
    gated.questions.clear()
    with gated.closed():
        page.ask(BELL)
        wait_until(lambda: gated.questions)
        page.press(Keys.ESCAPE)
        page.shows("#status", "Cancelled")
        page.ask(BELL)
        page.ask(FERRY)
    page.shows("#text mark", "1974")
    assert page.texts(".answer strong")[0] == "1974"
    page.ask("Does it fail?")
    page.shows("#status", "failed with error 500")
    assert page.texts(".answer, #text mark") == []
    assert not page.find("#cancel").is_displayed()


def test_without_an_answer_the_closest_passage_is_shown_as_such(page):
    page.drop({"town.txt": TOWN})
    page.ask("Why do comets have tails?")
    page.shows("#status", "No answer found")
    assert page.texts(".answer strong") == ["Closest passage"]


def test_on_a_phone_by_keyboard(page):
    resize(page.browser, 360, 520)
    page.drop({"town.txt": "Rain fell.\n" * 4000 + f"\n{TOWN}"})
    page.ask(BELL)
    page.shows("#text mark", "bronze")
    assert page.in_view(".answer strong")
    assert page.browser.switch_to.active_element == page.find("#question")
    page.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    wait_until(lambda: page.in_view("#text mark"))
    [before] = page.texts("#text")
    page.find("#earlier").send_keys(Keys.ENTER)
    assert wait_until(lambda: page.texts("#text") != [before])

    page.find("#attention summary").send_keys(Keys.ENTER)
    page.press(Keys.TAB, Keys.ARROW_DOWN)
    assert page.texts("#heat-value")[0].startswith("is → bronze: ")
    page.press(Keys.END)
    assert page.in_view("#heat tbody tr:nth-child(2) th")
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360


def test_the_page_outlives_a_restart_of_the_server(browser, reader, tmp_path):
    (tmp_path / "sky.txt").write_text("The sky is blue.")
    served = DocumentSet.from_collection(Collection.from_path(tmp_path), tmp_path)
    with serving(reader, served) as client:
        page = Page(browser, client)
        page.drop({"town.txt": TOWN})
        page.shows("#title", "town.txt")
    page.ask(BELL)
    page.shows("#status", "cannot be reached")
    with serving(reader, served, client.base_url.port):
        page.ask(BELL)
        page.shows("#text mark", "bronze")
    assert page.texts("#documents .name") == ["sky.txt", "town.txt"]
