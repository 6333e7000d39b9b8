import numpy as np
import pytest
from album_fixtures import CENTER_AREA, build_xmp, get_confirmed_names
from scipy.cluster.hierarchy import fcluster, linkage

import kinlens
from kinlens.album.clustering import Cluster, merge_clusters
from kinlens.album.pedigree import find_blood_relatives, get_relation_label
from kinlens.core.arrays import l2_normalize

TAKEN, DIGITISED, EXPOSURE = 0x9003, 0x9004, 0x829A
FAMILY = (
    "0 @M@ INDI|1 NAME Mary /Old/|1 SEX F|1 BIRT|2 DATE 1845|1 DEAT|2 DATE 3 MAR 1900",
    "0 @D@ INDI|1 NAME Dora /Old/|1 SEX F|1 BIRT|2 DATE 1868|1 FAMC @F@",
    "0 @A@ INDI|1 NAME Ada /Old/|1 SEX F|1 BIRT|2 DATE 1870|1 FAMC @F@|2 PEDI adopted",
    "0 @U@ INDI|1 NAME Una /Other/|1 SEX F|1 BIRT|2 DATE 1870",
    "0 @L@ INDI|1 NAME Lena /Late/|1 SEX F|1 BIRT|2 DATE 5 JUN 1950",
    "0 @F@ FAM|1 WIFE @M@",
)


@pytest.fixture
def probe_photo(album, write_photo, photos, import_gedcom):
    """A face of 1920 that is very like the late Mary's."""
    mary, face = (
        write_photo("mary.jpg", 0),
        write_photo("unknown.jpg", 0, exif={TAKEN: "1920:06:01 12:00:00"}),
    )
    album.add(photos)
    import_gedcom(*FAMILY)
    album.name("Mary Old", faces=[mary])
    return face


def index_by_name(candidates):
    return {candidate.name.split()[0]: candidate for candidate in candidates}


def test_candidate_without_photo_is_ranked_by_her_mother(album, probe_photo, invoke_cli):
    who = album.who(probe_photo)
    first = who.candidates[0]
    assert (first.relative, first.group) == ("@D@", None)
    assert [(d.name, d.relation) for d in first.drivers] == [("Mary Old", "mother")]
    assert 10 ** first.drivers[0].log10_lr > 2  # where support begins
    assert sum(c.probability for c in who.candidates) + who.outside == pytest.approx(1, abs=1e-4)
    text = invoke_cli("album", "who", probe_photo, "--album", album.path).stdout
    assert all(phrase in text for phrase in ("mother Mary Old", "outside the tree", "not a DNA"))


def test_adoptive_parent_contributes_no_evidence(album, probe_photo):
    actual = index_by_name(album.who(probe_photo).candidates)
    assert actual["Ada"].drivers == ()
    assert actual["Ada"].probability == actual["Una"].probability


def test_lifespan_conflict_excludes_candidate_with_reason(album, probe_photo):
    excluded = index_by_name(album.who(probe_photo).ruled_out)
    assert excluded["Mary"].ruled_out == "died 3 MAR 1900, and the photo is from 1920-06-01"
    assert excluded["Lena"].ruled_out.startswith("born 5 JUN 1950")
    assert excluded["Mary"].probability == 0
    album.date([probe_photo], None)
    first = album.who(probe_photo).candidates[0]
    assert (first.name, first.drivers[0].relation) == ("Mary Old", "self")


@pytest.mark.usefixtures("fake_networks")
def test_date_change_flags_conflict_and_removes_suggestion(
    album, probe_photo, write_photo, photos, import_gedcom
):
    later = write_photo("later.jpg", 0)
    probe_photo.unlink()
    album.add(photos)
    assert album.face(later).name == "Mary Old"
    change = album.date([photos / "mary.jpg", later], "1910s")
    assert "died 3 MAR 1900" in change.warnings[0]
    assert [face.name for face in album.conflicts().faces] == ["Mary Old"]
    assert album.face(later).name is None
    assert not import_gedcom(FAMILY[0].replace("1900", "1930")).warnings


@pytest.mark.parametrize(
    ("exif", "date", "ruled_out"),
    [
        ({}, None, set()),
        ({TAKEN: "1970:01:01 00:00:00"}, None, set()),
        ({TAKEN: "0000:00:00 00:00:00"}, None, set()),
        ({TAKEN: "2019:05:05 10:00:00", DIGITISED: "2019:05:05 10:00:00"}, None, set()),  # a scan
        ({TAKEN: "1890:01:01 00:00:00", DIGITISED: "2019:05:05 10:00:00"}, "1890", {"Lena"}),
        # A camera, which may have copied a print.
        (
            dict.fromkeys((TAKEN, DIGITISED), "2019:05:05 10:00:00") | {EXPOSURE: 0.01},
            "2019-05-05",
            set(),
        ),
    ],
)
def test_file_and_scan_timestamps_exclude_no_candidate(
    album, write_photo, import_gedcom, exif, date, ruled_out
):
    album.add(photo := write_photo("a.jpg", 0, exif=exif))
    import_gedcom(*FAMILY)
    who = album.who(photo)
    assert (who.date, set(index_by_name(who.ruled_out))) == (date, ruled_out)


@pytest.mark.usefixtures("fake_networks")
def test_missing_birth_date_is_inferred_from_relatives(album, probe_photo, import_gedcom):
    import_gedcom(
        "0 @C@ INDI|1 NAME Child|1 BIRT|2 DATE 1700", "0 @P@ INDI|1 NAME Parent",
        "0 @N@ INDI|1 NAME Nobody", "0 @F@ FAM|1 HUSB @P@|1 CHIL @C@",
    )  # fmt: skip
    assert set(index_by_name(album.who(probe_photo).ruled_out)) == {"Child", "Parent"}


def test_infant_is_downweighted_and_never_suggested(album, write_photo, photos, import_gedcom):
    import_gedcom(*FAMILY)
    write_photo("known.jpg", 0).with_suffix(".xmp").write_bytes(
        build_xmp(("Lena Late", *CENTER_AREA))
    )
    baby = write_photo("baby.jpg", 0, exif={TAKEN: "1951:03:03 10:00:00"})
    album.add(photos)
    assert album.face(baby).name is None
    infant = index_by_name(album.who(baby).candidates)["Lena"]
    assert "infant" in infant.cautions[0]
    album.date([baby], "1980")
    (adult,) = index_by_name(album.who(baby).candidates)["Lena"].drivers
    assert adult.log10_lr == pytest.approx(2 * infant.drivers[0].log10_lr, abs=0.01)


@pytest.mark.usefixtures("fake_networks")
def test_match_is_unconfirmed_until_its_group_is_confirmed(album, write_photo, photos):
    write_photo("known.jpg", 0).with_suffix(".xmp").write_bytes(build_xmp(("Grace", *CENTER_AREA)))
    new = write_photo("new.jpg", 0)
    album.add(photos)
    group = album.name("Grace Hopper", group=album.group("Grace").id).group
    assert (album.face(new).name, get_confirmed_names(album, new)) == ("Grace Hopper", [None])
    album.name(group.id, group=group.id)
    assert get_confirmed_names(album, new) == ["Grace Hopper"]


@pytest.mark.usefixtures("fake_networks")
def test_naming_one_face_suggests_its_cluster(album, write_photo, photos):
    first, second = write_photo("a.jpg", 0), write_photo("b.jpg", 0)
    album.add(photos)
    album.name("Grace", faces=[first])
    assert (album.face(second).name, album.face(second).confirmed) == ("Grace", False)


def test_faces_of_one_photo_merge_only_with_override(album, write_photo, photos):
    twins, alone = write_photo("twins.jpg", 0, 0), write_photo("alone.jpg", 0)
    album.add(photos)
    left, right = album.photo(twins).faces
    assert left.group != right.group
    album.name("Ann", faces=[left.id])
    assert album.who(right.id).ruled_out[0].ruled_out == "another face of this photo is theirs"
    with pytest.raises(kinlens.DataError, match="two people"):
        album.name("Ann", faces=[right.id])
    album.name("Beth", faces=[right.id])
    assert "close second" in album.who(alone).cautions[-1]
    with pytest.raises(kinlens.DataError, match="two people"):
        album.merge(["Ann", "Beth"])
    assert album.merge(["Ann", "Beth"], override=True).group.confirmed == 2


@pytest.mark.usefixtures("fake_networks")
def test_rejection_persists_until_undo(album, write_photo, photos):
    write_photo("known.jpg", 0).with_suffix(".xmp").write_bytes(build_xmp(("Grace", *CENTER_AREA)))
    new = write_photo("new.jpg", 0)
    album.add(photos)
    album.reject(new)
    write_photo("more.jpg", 0)
    album.add(photos)
    assert album.face(new).name is None
    assert (album.who(new).candidates, album.who(new).ruled_out[0].name) == ((), "Grace")
    album.undo()
    assert album.face(new).name == album.who(new).candidates[0].name == "Grace"


@pytest.mark.usefixtures("fake_networks")
def test_split_persists_after_add(album, write_photo, photos):
    first, second = write_photo("a.jpg", 0), write_photo("b.jpg", 0)
    album.add(photos)
    album.split([second])
    write_photo("c.jpg", 0)
    album.add(photos)
    assert album.face(first).group != album.face(second).group


@pytest.mark.usefixtures("fake_networks")
@pytest.mark.slow
def test_every_command_can_be_undone(album, probe_photo, write_photo, invoke_cli):
    album.add(write_photo("both.jpg", 0, 1))
    eileen = album.face(4).group
    before = []
    for arguments in (
        ("name", "--group", eileen, "<b>Eileen</b>"),
        ("link", eileen, "Una Other"),
        ("name", 2, "@D@"),
        ("date", probe_photo, "about 1925"),
        ("reject", 3, "Ada Old"),
        ("link", "Dora Old", "--remove"),
        ("merge", "Mary Old", "Dora Old"),
        ("split", 1, 4),
    ):
        before.append((album.groups(), album.tree(), album.who(3), album.photo(probe_photo)))
        invoke_cli("album", *arguments, "--album", album.path)
        assert before[-1] != (album.groups(), album.tree(), album.who(3), album.photo(probe_photo))
    for arguments in (
        ["info"],
        ["groups"],
        ["faces", "Mary Old"],
        ["photo", 1],
        ["conflicts"],
        ["search"],
    ):
        assert invoke_cli("album", *arguments, "--album", album.path).stdout
    for state in reversed(before):
        invoke_cli("album", "undo", "--album", album.path)
        assert state == (album.groups(), album.tree(), album.who(3), album.photo(probe_photo))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("who", 99), 1, "has no face 99"),
        (("who", "none.jpg"), 1, "none.jpg"),
        (("name", 1, " "), 2, "1 to 300 characters, got 0"),
        (("name", 1, "@X@"), 1, "nobody with the id @X@"),
        (("name", "Ann"), 2, "either faces or group, got neither"),
        (("faces", "Nobody"), 1, "photos is named Nobody"),
        (("merge", 1, 1), 2, "2 or more different groups, got 1"),
        (("date", 1, "soon"), 2, "'soon' is not a date"),
        (("date", 1, "2923"), 2, "between 1826 and today"),
        (("link", 1, "Nobody"), 1, "tree has nobody named Nobody"),
        (("name", "--group", 10**30, "Ann"), 1, "photos is named 1000"),
        (("export",), 2, "Give --xmp, --csv, --gedzip"),
        (("reject", 2, "Typo"), 1, "tree has nobody named Typo"),
    ],
)
@pytest.mark.usefixtures("fake_networks")
def test_invalid_request_changes_nothing(
    album, probe_photo, invoke_cli, arguments, status, message
):
    before = album.summary()
    assert message in invoke_cli("album", *arguments, "--album", album.path, status=status).stderr
    assert album.summary() == before


@pytest.mark.usefixtures("fake_networks")
def test_links_persist_when_tree_ids_change(album, probe_photo, import_gedcom):
    swapped = [r.replace("@M@", "@X@").replace("@U@", "@M@").replace("@X@", "@U@") for r in FAMILY]
    import_gedcom(*swapped, "0 @N@ INDI|1 NAME Mary /Old/|1 BIRT|2 DATE 1910")
    assert album.group("Mary Old").relative == "@U@"
    assert "no longer linked" in import_gedcom("0 @U@ INDI|1 NAME Somebody").warnings[0]


def test_posterior_decreases_with_candidate_count(album, probe_photo, import_gedcom):
    few = album.who(probe_photo).candidates[0]
    import_gedcom(*FAMILY, *(f"0 @S{n}@ INDI|1 NAME Stranger {n}|1 SEX F" for n in range(2000)))
    who = album.who(probe_photo)
    assert who.candidates[0].log10_lr == few.log10_lr
    assert who.candidates[0].probability < few.probability / 2
    assert who.others > 0.1


@pytest.mark.slow
def test_evidence_of_relatives_is_subadditive(album, probe_photo, write_photo, import_gedcom):
    def score_with_sisters(count):
        people = [f"0 @S{n}@ INDI|1 NAME S{n}|1 FAMC @F@" for n in range(count)]
        import_gedcom("0 @X@ INDI|1 NAME X|1 FAMC @F@", "0 @F@ FAM", *people)
        for n in range(count):
            album.add(photo := write_photo(f"{count} {n}.jpg", 0))
            album.name(f"@S{n}@", faces=[photo])
        return index_by_name(album.who(probe_photo, limit=99).candidates)["X"].log10_lr

    one, six = score_with_sisters(1), score_with_sisters(6)
    assert 0.99 * one <= six < 5 * one


def test_templates_exclude_the_probe_photo(album, write_photo, photos, import_gedcom):
    import_gedcom("0 @X@ INDI|1 NAME X|1 FAMC @F@", "0 @Y@ INDI|1 NAME Y|1 FAMC @F@", "0 @F@ FAM")
    together, apart = write_photo("together.png", 0, 0), write_photo("apart.png", 0)
    album.add(photos)
    album.name("Y", faces=[f"{together}#1"])
    who = album.who(f"{together}#2")
    assert [(c.name, c.log10_lr) for c in who.candidates] == [("X", 0)]
    assert "share its light" in who.cautions[0]
    assert index_by_name(album.who(apart).candidates)["X"].log10_lr > 0.5


def test_find_blood_relatives_returns_labels_and_degrees():
    couples = {
        "dad uncle": "gran gramp",
        "me sister": "dad mum",
        "half": "dad other",
        "cousin": "uncle aunt",
        "kid": "me wife",
        "far": "cousin x",
    }
    births = [(c, p) for kids, pair in couples.items() for c in kids.split() for p in pair.split()]
    people = sorted({person for birth in births for person in birth})
    links = find_blood_relatives(people, births, [people.index("me")])
    actual = {
        people[person]: (get_relation_label(path[[1, 0, 2]], "F"), degree)
        for person, degree, path in zip(links.people, links.degrees, links.paths, strict=True)
    }
    assert actual == {
        **dict.fromkeys(("dad", "mum"), ("mother", 0)),
        **dict.fromkeys(("gran", "gramp"), ("grandmother", 2)),
        "kid": ("daughter", 0),
        "sister": ("sister", 1),
        "half": ("half-sister", 2),
        "uncle": ("aunt", 2),
        "cousin": ("cousin", 3),
    }
    cyclic = find_blood_relatives("ab", ["ab", "ba"], [0])
    assert np.column_stack([cyclic.people, cyclic.sources, cyclic.degrees]).tolist() == [[1, 0, 0]]


def test_merge_clusters_matches_scipy_average_linkage():
    rng = np.random.default_rng(0)
    vectors = l2_normalize(
        np.repeat(rng.normal(size=(30, 24)), 5, 0) + rng.normal(0, 0.7, (150, 24))
    )
    actual = merge_clusters(
        [Cluster(1, {(n, None)}) for n in range(150)], vectors, np.arange(150), 0.5
    )
    expected = fcluster(linkage(vectors, "average", "cosine"), 0.5, "distance")
    assert len(set(actual)) == len(set(expected)) == len(set(zip(actual, expected, strict=True)))


def test_apparent_sex_is_reported_as_a_reason(album, write_photo, import_gedcom):
    album.add(write_photo("a.jpg", 1))
    import_gedcom("0 @M@ INDI|1 NAME Man|1 SEX M", "0 @W@ INDI|1 NAME Woman|1 SEX F")
    who = album.who(1)
    assert (who.apparent_sex, who.candidates[0].name) == ("F", "Woman")
    assert all(c.sex_log10_lr == c.log10_lr != 0 for c in who.candidates)
    assert "the face's apparent sex: " in kinlens.render(who)
