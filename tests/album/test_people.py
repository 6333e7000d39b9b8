"""A person is an identity and not a name string, and no edit overrides an earlier decision."""

import pytest
from album_fixtures import build_gedcom, get_confirmed_names

import kinlens
from kinlens.album.errors import AmbiguousPersonError, StaleChangeError, UnconfirmedMergeError

pytestmark = pytest.mark.usefixtures("fake_networks")

FAMILY = (
    "0 @S@ INDI|1 NAME John /Smith/|1 SEX M|1 BIRT|2 DATE 1910|1 FAMC @F@",
    "0 @D@ INDI|1 NAME Søren Zoë /Smith/|1 BIRT|2 DATE ABT 1912|1 FAMC @F@",
    "0 @E@ INDI|1 NAME Elder /Smith/|1 BIRT|2 DATE 1908|1 FAMC @F@",
    "0 @J@ INDI|1 NAME John /Smith/|1 SEX M|1 BIRT|2 DATE 1880",
    "0 @M@ INDI|1 NAME María /García/|1 SEX F|1 BIRT|2 DATE 1882",
    "0 @F@ FAM|1 HUSB @J@|1 WIFE @M@",
)


@pytest.fixture(autouse=True)
def _fill_album(fake_networks, album, write_photo, photos, import_gedcom):
    """Faces 1 to 3 are one group. Faces 4 and 5 are two other people."""
    for index, person in enumerate([0, 0, 0, 1, 2], 1):
        write_photo(f"{index}.jpg", person)
    album.add(photos)
    import_gedcom(*FAMILY)


def test_shared_name_lists_its_matches(album):
    for _ in range(2):  # also when one of them has faces
        with pytest.raises(AmbiguousPersonError, match=r"@J@ for John Smith \(born 1880") as caught:
            album.name("john smith", faces=[4])
        assert {match.someone for match in caught.value.matches} == {"@J@", "@S@"}
        album.name("@J@", faces=[1])
    assert album.group("John Smith").relative == "@J@"
    assert album.name("John Smith", faces=[4], new=True).group.relative is None
    assert album.summary().named == 2


@pytest.mark.parametrize(
    ("name", "relative"), [("maria garcia", "@M@"), ("Soren Zoe SMITH", "@D@"), ("Maria", None)]
)
def test_unaccented_name_links(album, name, relative):
    assert album.name(name, faces=[1]).group.relative == relative


def test_group_search_ignores_accents_and_word_order(album):
    album.name("@M@", faces=[1])
    assert [album.groups(text=text).total for text in ("garcia, MAR", "garcia x")] == [1, 0]


@pytest.mark.parametrize("name", ["JOHN SMITH", "Jöhn Smith"])
def test_rename_to_another_spelling_keeps_the_link(album, name):
    group = album.name("@J@", faces=[1]).group
    change = album.name(name, group=group.id)
    assert (change.group.name, change.group.relative) == (name, "@J@")
    assert change.what == f"Renamed John Smith to {name}."


def test_link_or_rename_that_merges_people_needs_confirmation(album, invoke_cli):
    album.name("@M@", faces=[1])
    granny, before = album.name("Granny", faces=[4]).group.id, album.groups()
    for group in (granny, album.face(5).group):
        with pytest.raises(UnconfirmedMergeError, match="María García already has 3 faces"):
            album.link(group, "@M@")
    with pytest.raises(UnconfirmedMergeError):
        album.name("María García", group=granny)
    arguments = "album", "link", "Granny", "@M@", "--album", album.path
    assert "(--merge)" in invoke_cli(*arguments, status=1).stderr
    assert album.groups() == before
    assert "Linked Granny to María García (born 1882)" in invoke_cli(*arguments, "--merge").stdout
    assert album.group("@M@").confirmed == 2


def test_accepting_a_group_keeps_an_earlier_rejection(album):
    album.reject(2, "@M@")
    change = album.name("@M@", group=album.face(1).group)
    assert "Left out 1 face" in change.what
    assert [album.face(face).name for face in (1, 2, 3)] == ["María García", None, "María García"]
    with pytest.raises(kinlens.DataError, match="You said that this is not María"):
        album.name("@M@", group=album.face(2).group)
    album.name("@M@", faces=[2])
    assert get_confirmed_names(album, 2) == ["María García"]


def test_undo_refuses_a_change_that_is_not_the_latest(album):
    first, second = album.name("Ann", faces=[4]), album.name("Beth", faces=[5])
    assert album.summary().undo_id == second.id
    with pytest.raises(StaleChangeError, match="Named 1 face Beth"):
        album.undo(first.id)
    album.undo(second.id)
    with pytest.raises(StaleChangeError, match="already undone"):
        album.undo(second.id)
    assert (album.face(4).name, album.face(5).name) == ("Ann", None)


def test_tree_is_in_order_of_birth(album):
    assert [person.id for person in album.tree().people] == ["@J@", "@M@", "@E@", "@S@", "@D@"]


def test_who_counts_the_excluded_people_that_it_does_not_list(album, import_gedcom):
    import_gedcom(*(f"0 @I{n}@ INDI|1 NAME P{n}|1 BIRT|2 DATE 1950" for n in range(8)))
    album.date([1], "1920")
    who = album.who(1)
    assert (len(who.ruled_out), who.ruled_out_others) == (5, 3)
    assert "Ruled out: 3 more." in kinlens.render(who)


def test_every_name_of_a_person_links(album, import_gedcom):
    album.name("Mary Wed", faces=[4])
    import_gedcom("0 @M@ INDI|1 NAME Mary /Born/|1 NAME Mary /Wed/|1 NAME Polly /Born/")
    assert album.group("Mary Wed").relative == "@M@"
    assert album.name("polly born", faces=[5]).group.confirmed == 2


def test_unstated_married_name_is_offered_and_not_assumed(album):
    with pytest.raises(AmbiguousPersonError, match="married name") as caught:
        album.name("Maria Smith", faces=[4])
    assert [match.someone for match in caught.value.matches] == ["@M@"]


@pytest.mark.parametrize(
    "other_tree",
    [
        ["0 @J@ INDI|1 NAME Somebody /Else/"],
        FAMILY[:1],  # cut off after the son
        ["0 @J@ INDI|1 NAME John /Smith/"],
    ],
)
def test_links_return_after_a_wrong_tree(album, import_gedcom, other_tree):
    album.name("@J@", faces=[4])
    album.link(album.name("Granny", faces=[5]).group.id, "@M@")
    expected = album.tree(), album.groups()
    imported = import_gedcom(*other_tree)
    assert "Granny" in imported.warnings[0]
    album.undo(imported.id)
    assert (album.tree(), album.groups()) == expected
    import_gedcom(*other_tree)
    import_gedcom(*FAMILY)
    assert (album.tree(), album.groups()) == expected
    for _ in range(3):
        album.undo()
    assert album.group("Granny").relative is None


def test_merge_under_a_wrong_tree_keeps_the_link(album, import_gedcom):
    album.name("@J@", faces=[4])
    import_gedcom("0 @X@ INDI|1 NAME Somebody")
    album.merge([album.name("Grandpa", faces=[5]).group.id, "John Smith"])
    import_gedcom(*FAMILY)
    assert album.group("Grandpa").relative == "@J@"


def test_tree_import_shows_the_warnings_of_the_file(album, tmp_path, invoke_cli):
    (path := tmp_path / "cut.ged").write_text(build_gedcom(*FAMILY).removesuffix("0 TRLR\n"))
    assert "Warning: " in invoke_cli("album", "tree", path, "--album", album.path).stdout


def test_date_shows_the_range_that_was_read(album):
    assert album.date([1], "1920s").what == "Dated 1 photo 1920s, read as 1920 to 1929."


def test_ids_name_their_kind(album, invoke_cli):
    group = album.face(5).group
    assert group != 5
    result = invoke_cli("album", "faces", group, "--album", album.path)
    assert f"For face {group}, write f{group}" in result.stderr
    assert result.stdout.splitlines()[1].split()[:2] == ["f5", f"g{group}"]
    assert invoke_cli("album", "faces", "f5", "--album", album.path).stdout == result.stdout
    assert (
        invoke_cli("album", "who", f"g{group}", "--album", album.path, "--json")["face"]["id"] == 5
    )


def test_repeated_person_option_finds_photos_of_all(album, write_photo, invoke_cli):
    album.name("Ann", faces=[4])
    album.name("Beth", faces=[5])
    album.add(both := write_photo("both.jpg", 1, 2))
    options = "--person", "Ann", "--person", "Beth", "--album", album.path, "--json"
    assert [hit["path"] for hit in invoke_cli("album", "search", *options)["hits"]] == [str(both)]


def test_forget_erases_confirmed_faces_and_lists_the_rest(album):
    album.name("@M@", faces=[1])
    album.split([3])
    change = album.forget("@M@")
    assert change.what == "Forgot María García: 1 face."
    assert [group.id for group in change.remaining] == [album.face(2).group, album.face(3).group]
    assert (album.summary().faces, album.summary().named) == (4, 0)
    assert all(text in kinlens.render(change) for text in ("only suggested", "sidecars", "tree"))
