import csv

import pytest
from playwright.sync_api import expect

import kinlens

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture(scope="module")
def pairs(families):
    return kinlens.open_pairs(families)


def read_answers(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_browsing_shows_each_verdict_and_filters(open_page, families, pairs):
    page = open_page("pairs", pairs=families)
    (evaluation,) = kinlens.bench(None, families)
    expect(page.locator(".figures")).to_contain_text(f"{evaluation.trials}test pairs")
    expect(page.locator(".pair")).to_have_count(24)
    expect(page.locator(".pair").first).to_contain_text(pairs[0].verdict)
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text(f"25 to 48 of {evaluation.trials}")).to_be_visible()
    expect(page.locator(".pair img").first).to_have_attribute("alt", pairs[24].names[0])
    expect(page.locator(".pair img").first).to_have_js_property("naturalWidth", 160)

    page.get_by_label("Show").select_option("kin")
    page.get_by_label("Relation").select_option("ms")
    expect(page.locator(".pair h3")).to_have_text(["Mother and son"] * 24)
    assert len(pairs.select_rows("wrong")) == round((1 - evaluation.accuracy) * evaluation.trials)
    ratios = [pairs[row].log10_lr for row in pairs.select_rows(order="most alike")]
    assert ratios == sorted(ratios, reverse=True)


def test_the_quiz_records_answers_and_scores_both_on_the_same_pairs(open_page, families, tmp_path):
    page = open_page("pairs/quiz", pairs=families)
    page.get_by_label("Who is playing?").fill("=Ann")
    with page.expect_response("**/quiz/round") as drawn:
        page.keyboard.press("Enter")
    assert all(pair.keys() == {"row", "faces", "relation"} for pair in drawn.value.json())
    for index, key in enumerate("sy" + "yn" * 9, 1):
        expect(page.get_by_text(f"Pair {index} of 20")).to_be_visible()
        page.keyboard.press(key)
    expect(page.locator(".quiz .pair")).to_have_count(19)

    rows = read_answers(tmp_path / "quiz.csv")
    assert {row["player"] for row in rows} == {"'=Ann"}
    assert [row["answer"] for row in rows[:4]] == ["skipped", "kin", "kin", "strangers"]
    assert sum(row["truth"] == "kin" for row in rows) == 10
    right = [sum(row[side] == row["truth"] for row in rows[1:]) for side in ("answer", "model")]
    expect(page.locator(".rated")).to_contain_text([f"{count} of 19 right" for count in right])

    page.get_by_role("button", name="Another round").click()
    page.get_by_role("button", name="Yes, related").click()
    page.get_by_role("button", name="Stop and see the score").click()
    expect(page.get_by_text("Both judged the same 20 pairs")).to_be_visible()


def test_resumed_quiz_never_repeats_a_pair(pairs, tmp_path):
    path, answered = tmp_path / "answers.csv", []
    for _ in range(2):
        quiz = kinlens.Quiz(pairs, path)
        drawn = quiz.draw_pairs("=Ann", seed=1)
        assert len({face for pair in drawn for face in pair.faces}) == 40
        for pair in drawn:
            quiz.record_answer("=Ann", pair.row, "strangers" if pair.kin else "kin")
            quiz.record_answer("=ann", pair.row, "skipped")
        answered += drawn
    assert len({pair.names for pair in answered}) == 40
    score = quiz.compute_score("=Ann")
    assert (score.judged, score.skipped, score.player_right, score.ahead) == (40, 0, 0, "model")
    assert score.model_right == sum(pair.right for pair in answered)
    assert quiz.compute_score("Bo").judged == 0


def test_unrelated_table_is_not_overwritten(pairs, tmp_path):
    (path := tmp_path / "accounts.csv").write_text("month,sum\nMay,3\n")
    with pytest.raises(kinlens.DataError, match=r"accounts\.csv has no header"):
        kinlens.Quiz(pairs, path).record_answer("Ann", 0, "kin")
    assert path.read_text() == "month,sum\nMay,3\n"


def test_invalid_data_set_shows_the_expected_layout(open_page, photos):
    expect(open_page("pairs", pairs=photos).get_by_role("alert")).to_contain_text("Expected layout")
