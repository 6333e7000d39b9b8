"""Family trees of FIW's validation families, which come only as lists of related pairs."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from kinlens.datasets.base import RELATION_GROUPS
from kinlens.datasets.fiw import Fiw

type Link = tuple[str, str, str]  # the younger person, the older one, and their relation

SEXES = {"f": "M", "m": "F", "s": "M", "d": "F"}


@dataclass(frozen=True, slots=True)
class Household:
    father: str | None
    mother: str | None
    children: list[str]


@dataclass(frozen=True, slots=True)
class Pedigree:
    name: str
    photos: dict[str, list[int]]  # of each member, as indices into the data set
    sexes: dict[str, str]
    households: list[Household]


def split_validation_families(fiw: Fiw) -> tuple[list[Pedigree], list[Pedigree]]:
    """Split the families alternately into a tuning set and a test set."""
    dataset = fiw.dataset
    members: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, photo in enumerate(dataset.photos):
        if photo.parts[-4] == "val-faces":
            members[dataset.families[index]][dataset.persons[index]].append(index)
    trials = fiw.read_validation_trials(2) + fiw.read_validation_trials(3).as_pairs()
    kin = trials[trials.kin]
    links = defaultdict(list)
    for (younger, older), relation in zip(kin.photos, kin.relation, strict=True):
        if dataset.families[younger] == dataset.families[older]:
            link = dataset.persons[younger], dataset.persons[older], str(relation)
            links[dataset.families[older]].append(link)
    families = [_build_pedigree(name, dict(members[name]), links[name]) for name in sorted(members)]
    return families[::2], families[1::2]


def _build_pedigree(name: str, photos: dict[str, list[int]], links: list[Link]) -> Pedigree:
    sexes: dict[str, Counter[str]] = defaultdict(Counter)
    parents: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    siblings = {person: {person} for person in photos}
    for younger, older, relation in links:
        if relation in RELATION_GROUPS["parent"]:
            parents[younger, relation[0]][older] += 1
        if relation in RELATION_GROUPS["sibling"]:
            siblings |= dict.fromkeys(merged := siblings[younger] | siblings[older], merged)
        letters = {"bb": "ss", "ss": "dd", "sibs": ""}.get(relation, relation.replace("g", ""))
        for person, letter in zip((older, younger), letters, strict=False):
            sexes[person][SEXES[letter]] += 1

    def infer_parent(person: str, side: str) -> str | None:
        """Return the majority vote for the person's parent, or else for their siblings'."""
        inherited = (parents[sibling, side] for sibling in sorted(siblings[person]))
        votes = parents[person, side] or sum(inherited, Counter[str]())
        return votes.most_common(1)[0][0] if votes else None

    groups = defaultdict(list)
    for person in photos:
        father, mother = infer_parent(person, "f"), infer_parent(person, "m")
        if father or mother or len(siblings[person]) > 1:
            groups[father, mother, "" if father or mother else min(siblings[person])].append(person)
    majority_sexes = {person: votes.most_common(1)[0][0] for person, votes in sexes.items()}
    households = [Household(key[0], key[1], children) for key, children in groups.items()]
    return Pedigree(name, photos, majority_sexes, households)


def compute_pairwise_precision_recall(groups: list[int], people: list[str]) -> tuple[float, float]:
    """Return the precision and recall of same-group pairs as a prediction of same-person pairs."""
    correct, predicted, actual = (
        sum(count * (count - 1) // 2 for count in Counter(labels).values())
        for labels in (list(zip(groups, people, strict=True)), groups, people)
    )
    return correct / max(predicted, 1), correct / max(actual, 1)
