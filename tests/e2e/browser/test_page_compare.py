import re

import pytest
from PIL import Image
from playwright.sync_api import expect

import kinlens

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def upload_files(page, role, *paths):
    page.get_by_role("region", name=role).locator("input[type=file]").set_input_files(paths)


def drop_files(page, selector, paths):
    files = [[path.name, list(path.read_bytes())] for path in paths]
    transfer = page.evaluate_handle(
        """(files) => {
            const transfer = new DataTransfer();
            for (const [name, bytes] of files) {
                transfer.items.add(new File([new Uint8Array(bytes)], name));
            }
            return transfer;
        }""",
        files,
    )
    page.dispatch_event(selector, "drop", {"dataTransfer": transfer})


def expect_evidence(page, evidence):
    expect(page.locator(".verdict h2")).to_have_text(evidence.verdict.capitalize())
    expect(page.locator(".verdict p")).to_have_text(kinlens.explain(evidence).meaning)


def test_samples_match_the_api_and_export_a_report(open_page, hopper, collins):
    page, evidence = open_page("compare"), kinlens.compare(hopper, collins)
    page.get_by_text("two sample portraits").click()
    expect_evidence(page, evidence)
    page.get_by_label("how sure were you").press("End")
    expect(page.locator(".change b").first).to_have_text("99%")
    for _ in range(7):
        page.keyboard.press("ArrowLeft")
    expect(page.locator(".change b")).to_have_text(["50%", f"{evidence.probability():.0%}"])

    page.get_by_label("Could they be").select_option("sibling")
    expect_evidence(page, kinlens.compare(hopper, collins, relation="sibling"))
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as a report").click()
    assert "Grace Hopper.jpg" in download.value.path().read_text(encoding="utf-8")


def test_group_photo_requires_face_selection(open_page, group):
    page = open_page("compare")
    upload_files(page, "First person", group)
    page.get_by_text("Use the same group photo").click()
    expect(page.get_by_text("Click this person’s face.")).to_have_count(2)
    expect(page.locator(".result")).to_have_count(0)
    page.locator(".slot").first.locator(".box").first.click()
    page.locator(".slot").last.get_by_role("button", name="Face 2").press("Enter")
    expect_evidence(page, kinlens.compare(f"{group}#1", f"{group}#2"))
    expect(page.locator(".note", has_text="share its light")).to_be_visible()

    page.locator(".slot").last.get_by_role("button", name="Face 1").click()
    expect(page.locator(".verdict h2")).to_have_text("Probably the same person")
    expect(page.locator(".note")).to_contain_text(["reunion.png#1 and reunion.png#1"])
    page.get_by_role("button", name="Remove the photo").first.click()
    expect(page.locator(".result")).to_have_count(0)


def test_three_dropped_photos_are_father_mother_and_child(open_page, families):
    page = open_page("compare")
    paths = [families / "F0/father.jpg", families / "F1/Mother.jpg", families / "F3/son.jpg"]
    drop_files(page, ".slot", paths)
    expect(page.locator(".slot h2")).to_have_text(["Father", "Mother", "Child"])
    expect(page.locator(".slot .file")).to_have_text([path.name for path in paths])
    expect(page.locator(".verdict h2")).to_have_text(kinlens.trio(*paths).verdict.capitalize())
    report = kinlens.report(kinlens.trio(*paths))
    lines = page.locator(".rated .soft").all_inner_texts()
    assert [line in report for line in lines] == [True, True]


def test_invalid_upload_shows_an_error_and_can_be_replaced(
    open_page, tmp_path, blank, hopper, collins
):
    page = open_page("compare")
    (broken := tmp_path / "<b>brev æø.jpg").write_text("not a photo")
    upload_files(page, "First person", broken)
    expect(page.get_by_role("alert")).to_have_text(re.compile("^<b>brev æø.jpg is not a photo"))
    upload_files(page, "Second person", blank)
    expect(page.get_by_text("No face was found")).to_be_visible()
    upload_files(page, "First person", hopper, collins)
    expect(page.locator(".verdict")).to_be_visible()


def test_oversized_file_is_rejected_before_upload(open_page, hopper):
    page, sent = open_page("compare"), []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    expect(page.get_by_text("up to 2 GB each")).to_be_visible()
    page.evaluate(
        "import('./js/api.js').then(({ serverConfig }) => (serverConfig.most_upload_bytes = 1e4))"
    )
    upload_files(page, "First person", hopper)
    expect(page.get_by_role("alert")).to_contain_text("grace_hopper.jpg is larger than the limit")
    assert not sent


@pytest.mark.parametrize("relation", ["any", "parent"])
def test_scans_give_the_same_evidence_as_files(hopper, collins, group, relation):
    a, b, both = map(kinlens.Scan, (hopper, collins, group))
    assert kinlens.weigh_faces([(a, 1), (b, 1)], relation=relation) == kinlens.compare(
        hopper, collins, relation=relation
    )
    assert kinlens.weigh_faces([(both, 1), (both, 2), (a, 1)]) == kinlens.trio(
        f"{group}#1", f"{group}#2", hopper
    )
    with pytest.raises(kinlens.SettingError, match="2 or 3 entries"):
        kinlens.weigh_faces([(a, 1)])


def test_scan_reloads_a_modified_file_and_rotates_the_face(tmp_path, face_crops):
    Image.fromarray(face_crops[1]).save(path := tmp_path / "scan.png")
    scan = kinlens.Scan(path)
    upright = scan.portrait(scan.face().box, 32).astype(float)
    Image.fromarray(face_crops[1]).resize((200, 200)).rotate(90).save(path)
    assert (scan.size, scan.face().turn) == ((200, 200), 90)
    assert abs(scan.portrait(scan.face().box, 32) - upright).mean() < 25


def test_each_page_of_a_file_is_a_scan(tmp_path, face_crops):
    first, second = map(Image.fromarray, face_crops)
    first.save(tmp_path / "box.tif", save_all=True, append_images=[second])
    assert [len(scan.faces) for scan in kinlens.scans_in(tmp_path)] == [1, 1]


def test_same_person_tab_matches_verify(open_page, hopper, collins):
    page, evidence = open_page("compare"), kinlens.verify(hopper, collins)
    page.get_by_text("Same person?").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Is this one person?")
    page.get_by_text("two sample portraits").click()
    expect_evidence(page, evidence)
    expect(page.get_by_text(kinlens.explain(evidence).among_alike)).to_be_visible()
    page.get_by_text("Two people", exact=True).click()
    expect_evidence(page, kinlens.compare(hopper, collins))


def test_non_photo_keeps_the_current_photo(open_page, hopper, collins, tree):
    page = open_page("compare")
    upload_files(page, "First person", hopper, collins)
    expect(page.locator(".verdict")).to_be_visible()
    drop_files(page, ".slot", [tree])
    expect(page.get_by_role("alert")).to_contain_text("family.ged")
    expect(page.locator(".slot .file")).to_have_text([hopper.name, collins.name])
    expect(page.locator(".verdict")).to_be_visible()


@pytest.mark.parametrize("fragment", ["compare", "compare/identity"])
def test_page_and_report_agree(open_page, families, hopper, fragment):
    page = open_page(fragment)
    upload_files(page, "First person", hopper, families / "F0/son.jpg")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as a report").click()
    report = " ".join(download.value.path().read_text(encoding="utf-8").lower().split())
    for selector in (".verdict h2", ".verdict p", ".pointer b", ".crowd figcaption b"):
        texts = page.locator(selector).all_inner_texts()
        assert texts
        assert [text for text in texts if text.lower() not in report] == []
    warning = "never decide paternity, custody, immigration or a police matter"
    assert warning in report
    expect(page.locator(".closing")).to_contain_text(warning, ignore_case=True)
    expect(page.locator(".crowds")).not_to_contain_text(re.compile(r"\b(0|100)%"))


@pytest.mark.parametrize("suffix", ["tif", "pdf"])
def test_page_of_a_multi_page_file_is_chosen(open_page, hopper, collins, tmp_path, suffix):
    path, page = tmp_path / f"scan.{suffix}", open_page("compare")
    Image.new("RGB", (300, 300)).save(path, save_all=True, append_images=[Image.open(hopper)])
    upload_files(page, "First person", path)
    upload_files(page, "Second person", collins)
    expect(page.locator(".slot .note")).to_contain_text("another page")
    page.get_by_label("Page", exact=True).select_option(label="2 of 2")
    expect_evidence(page, kinlens.compare(f"{path}#page=2", collins))
