import html
import json
import re

from browsers import resize
from conftest import TOWN, write_rows
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from gebidaf import evaluate

MARKUP = "<script>document.title = 'run'</script>"


def marked_passages(path):
    """Each card's passage, with [gold] and {predicted} spans."""
    passages = re.findall(r'<p class="passage">(.*?)</p>', path.read_text(), re.S)
    for classes, form in (("gold", r"[\1]"), ("predicted", r"{\1}"), ("gold predicted", r"[{\1}]")):
        passages = [re.sub(f'<mark class="{classes}">(.*?)</mark>', form, one) for one in passages]
    return list(map(html.unescape, passages))


def squad_file(path, context, question, *answers):
    labels = [{"text": text, "answer_start": context.index(text)} for text in answers]
    paragraph = {"context": context, "qas": [{"id": "q", "question": question, "answers": labels}]}
    path.write_text(json.dumps({"data": [{"paragraphs": [paragraph]}]}))
    return path


def test_a_models_own_place_is_marked(reader, tmp_path):
    context = f"Smith won a medal of bronze. {TOWN}"
    data = squad_file(tmp_path / "data.json", context, "What is the bell made of?", "medal")
    evaluate(reader, data, report_path=tmp_path / "report.html")
    expected = context.replace("medal", "[medal]").replace("made of bronze", "made of {bronze}")
    assert marked_passages(tmp_path / "report.html") == [expected]


def test_the_gold_that_matches_best_is_marked(tmp_path):
    data = squad_file(tmp_path / "data.json", TOWN, "Where is it?", "ferry", "town hall")
    evaluate({"q": "hall"}, data, report_path=tmp_path / "report.html")
    expected = TOWN.replace("town hall", "[town ][{hall}]")
    assert marked_passages(tmp_path / "report.html") == [expected]


def test_the_report_in_a_phones_browser(browser, tmp_path):
    cases = {
        "When was the ferry retired?": ("1974", "1974."),
        "What is the bell made of?": ("bronze", "of bronze"),
        "Why do comets have tails?": ("", "town hall"),
    }
    rows = [
        {"id": question, "question": question, "context": MARKUP + TOWN, "answer": gold}
        for question, (gold, _) in cases.items()
    ]
    predictions = {question: predicted for question, (_, predicted) in cases.items()}
    data = write_rows(tmp_path / "rows.jsonl", rows)
    scores = evaluate(predictions, data, report_path=tmp_path / "report.html")
    resize(browser, 360, 640)
    browser.get((tmp_path / "report.html").as_uri())
    assert browser.title == "Error analysis: rows.jsonl"
    assert browser.find_element(By.ID, "types").text.splitlines()[1:] == [
        "what 1 0.0 66.7",
        "when 1 100.0 100.0",
        "why 1 0.0 0.0",
    ]
    explanations = browser.find_elements(By.CSS_SELECTOR, "#scores .note")
    assert len([one for one in explanations if one.text]) == len(scores)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    widths = browser.execute_script("return [...document.images].map((one) => one.naturalWidth)")
    assert len(widths) == 6 and all(widths)
    Select(browser.find_element(By.ID, "type")).select_by_visible_text("what")
    [article] = [one for one in browser.find_elements(By.TAG_NAME, "article") if one.is_displayed()]
    assert MARKUP in article.text
    assert article.find_element(By.CLASS_NAME, "gold").text == "bronze"
