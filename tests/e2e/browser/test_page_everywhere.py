"""What every screen must do: fit a phone, be readable in the dark, and work by keyboard."""

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

FIND_VIOLATIONS = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const toRgba = (colour) => {
        canvas.clearRect(0, 0, 1, 1);
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        return [...canvas.getImageData(0, 0, 1, 1).data];
    };
    const getLuminance = (colour) => [0.2126, 0.7152, 0.0722].reduce(
        (sum, weight, index) => sum + weight * (colour[index] / 255) ** 2.2, 0.05);
    const getBackground = (element) => {
        const colour = toRgba(getComputedStyle(element).backgroundColor);
        return colour[3] ? colour : getBackground(element.parentElement);
    };
    const violations = [];
    if (document.documentElement.scrollWidth > innerWidth) violations.push("wider than the window");
    for (const element of document.querySelectorAll("body :not(svg, svg *, option)")) {
        if (!element.checkVisibility()) continue;
        const hasText = [...element.childNodes].some((node) => node.data?.trim());
        const colours = [toRgba(getComputedStyle(element).color), getBackground(element)];
        const [a, b] = colours.map(getLuminance);
        const isLowContrast = hasText && Math.max(a / b, b / a) < 4.5;
        if (isLowContrast) violations.push(`low contrast: ${element.textContent}`);
        const isControl = element.matches("a, button, input, select") && !element.ariaHidden;
        const name = element.ariaLabel || element.labels?.length || element.textContent.trim();
        if (isControl && !name) violations.push(`unnamed: ${element.outerHTML}`);
    }
    return violations;
}"""


@pytest.mark.parametrize(("scheme", "width"), [("dark", 340), ("light", 1280)])
def test_every_screen_fits_the_viewport_with_sufficient_contrast(
    open_page, album, tree, photos, families, scheme, width
):
    album.import_tree(tree)
    group = album.name("Grace Hopper", group=album.groups().groups[0].id).group
    page = open_page("compare", album=album.path, photos=photos, pairs=families)
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(color_scheme=scheme)
    page.get_by_text("two sample portraits").click()
    screens = {
        "compare": ".result",
        "album": ".ask",
        f"album/person/{group.id}": ".forget",
        f"album/face/{album.groups(named=False).groups[0].cover}": ".who .relative",
        "album/queue": ".queue li",
        f"album/names/{album.photo(album.path.with_name('reunion.png')).id}": ".photo-naming",
        "album/open": ".start",
        "album/photos": ".photo",
        "album/photo/1": ".photo-detail",
        "album/prints/1": ".print-controls",
        f"album/photos/person/{group.id}": ".search-title",
        "album/tree": ".album > .tree .relative",
        "landmarks": ".mark",
        "skin": ".toggles",
        "faces": ".strip",
        "pairs": ".pair",
        "pairs/quiz": ".welcome",
    }
    for fragment, content in screens.items():
        page.evaluate("(address) => (location.hash = address)", fragment)
        expect(page.locator(content).first, fragment).to_be_visible()
        assert page.evaluate(FIND_VIOLATIONS) == [], fragment
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(background[4:].split(",")[0]) < 50) == (scheme == "dark")


def test_face_can_be_named_by_keyboard_only(open_page, album, tree):
    album.import_tree(tree)
    page = open_page(album=album.path)

    def activate_by_keyboard(control):
        expect(control).to_be_visible()
        for _ in range(40):
            if control.evaluate("(control) => control === document.activeElement"):
                break
            page.keyboard.press("Tab")
        expect(control).to_have_css("outline-style", "solid")
        page.keyboard.press("Enter")

    activate_by_keyboard(page.get_by_role("link", name="Who is this?").first)
    activate_by_keyboard(page.get_by_role("button", name="I know who it is"))
    page.keyboard.type("grace")
    expect(page.locator(".choices button")).to_have_count(2)
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Change the name")).to_be_focused()
    activate_by_keyboard(page.get_by_role("button", name="Next unnamed"))
    expect(page.locator(".identity h2")).to_have_text("Who is this?")
    assert album.group("@I1@").confirmed == 3


def test_empty_sections_show_the_required_command(open_page, tmp_path):
    page = open_page()
    expect(page).to_have_title("Album · kinlens")
    sections = {"Landmarks": "--photos", "Face database": "--photos"}
    for section, command in (sections | {"Pairs": "--pairs"}).items():
        page.get_by_role("link", name=section).click()
        expect(page).to_have_title(f"{section} · kinlens")
        expect(page.locator(".empty code")).to_contain_text(command)
    assert not list(tmp_path.iterdir())
