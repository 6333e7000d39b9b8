"""Who is in a photo, as text."""

from kinlens.album.naming_results import (
    Candidate,
    DateEstimate,
    FaceNaming,
    GroupQueue,
    PhotoNaming,
    Who,
)
from kinlens.album.results import (
    OUTSIDER,
)
from kinlens.kinship.results import NOT_DNA
from kinlens.reports.album_text.listings import MIN_DRIVER_LOG10_LR
from kinlens.reports.dispatch import render_text
from kinlens.reports.formatting import format_count, format_percent, format_table, join_text

MIN_JOINT_PROBABILITY = 0.02  # a joint naming lists no less probable candidate


def _format_title(candidate: Candidate) -> str:
    lifespan = " – ".join(date or "?" for date in (candidate.born, candidate.died))
    dates = (candidate.born or candidate.died) and f"({lifespan})"
    return join_text(candidate.name, candidate.relative, dates, separator=" ")


def format_reasons(candidate: Candidate) -> list[str]:
    terms = [
        ("their own photos" if d.relation == "self" else f"{d.relation} {d.name}", d.log10_lr)
        for d in candidate.drivers
    ]
    age = "" if candidate.age is None else f" (they would be {int(candidate.age)})"
    terms += [
        ("the face's apparent sex", candidate.sex_log10_lr),
        (f"the face's age{age}", candidate.age_log10_lr),
        ("the rest of the photo", candidate.context_log10_lr),
    ]
    lines = [
        f"{label}: {10 ** abs(term):,.1f}x {'for' if term > 0 else 'against'}"
        for label, term in terms
        if abs(term) >= MIN_DRIVER_LOG10_LR
    ]
    return [*lines, *candidate.cautions]


def _format_range(bounds: tuple[float, float]) -> str:
    return " to ".join(dict.fromkeys(f"{bound:.0f}" for bound in bounds))


def format_appearance(result: Who) -> str:
    sex = {"M": "looks male", "F": "looks female"}.get(result.apparent_sex or "")
    source = "your estimate" if result.is_age_given else "apparent"
    age = f"aged {_format_range(result.age_range)} ({source})" if result.age_range else None
    return join_text(age, sex, separator=", ")


def _format_ranking(result: Who, min_probability: float = 0) -> list[str]:
    listed = [c for c in result.candidates if c.probability >= min_probability]
    entries = [(c.probability, _format_title(c), format_reasons(c)) for c in listed]
    entries = sorted([*entries, (result.outside, OUTSIDER, [])], key=lambda row: -row[0])
    if remaining := result.considered - len(listed):
        others = result.others + sum(c.probability for c in result.candidates[len(listed) :])
        entries.append((others, f"Any of {format_count(remaining, 'other')}", []))
    lines = []
    for probability, title, reasons in entries:
        lines.append(f"{format_probability(probability):>7}  {title}")
        lines += [f"{'':11}{reason}" for reason in reasons]
    return lines


def format_probability(probability: float) -> str:
    return format_percent(min(probability, 0.999))


@render_text.register(Who)
def format_identification(result: Who) -> str:
    face = result.face
    title = f"Face f{face.id} of {face.path or 'a lost file'}" if face else "This face"
    date = result.date and f"dated {result.date}"
    lines = [f"{join_text(title, date, format_appearance(result), separator=', ')}:"]
    lines += [*_format_ranking(result), ""]
    lines += [f"Ruled out: {c.name}: {c.ruled_out}." for c in result.ruled_out]
    if result.ruled_out_others:
        lines.append(f"Ruled out: {result.ruled_out_others:,} more.")
    return "\n".join([*lines, *result.cautions, NOT_DNA])


def _format_assignment(naming: FaceNaming) -> tuple[str, str]:
    if naming.best:
        return format_probability(naming.best.probability), _format_title(naming.best)
    if naming.who:
        return format_probability(naming.who.outside), OUTSIDER
    return ("confirmed", naming.face.name) if naming.face.name else ("-", "No face was found here")


@render_text.register(PhotoNaming)
def format_photo_naming(result: PhotoNaming) -> str:
    photo = result.photo
    title = join_text(
        photo.path or "A lost file", photo.date and f"dated {photo.date}", separator=", "
    )
    if not result.faces:
        return f"{title}: no faces."
    rows = [(f"  f{naming.face.id}", *_format_assignment(naming)) for naming in result.faces]
    lines = [f"{title}. The best joint naming, left to right:", format_table(rows)]
    if result.year_range and not photo.date:
        lines.append(f"The ages suggest a date of {_format_range(result.year_range)}.")
    rankings = {naming.face.id: naming.who for naming in result.faces if naming.who}
    cautions = [who.cautions for who in rankings.values()] or [()]
    shared = [text for text in cautions[0] if all(text in others for others in cautions)]
    for face_id, who in rankings.items():
        lines += ["", f"Face f{face_id}, {format_appearance(who)}:"]
        lines += _format_ranking(who, MIN_JOINT_PROBABILITY)
        lines += [f"  {text}" for text in who.cautions if text not in shared]
    return "\n".join([*lines, "", *shared, NOT_DNA])


@render_text.register(DateEstimate)
def format_date_estimate(result: DateEstimate) -> str:
    estimate = "cannot tell the date."
    if result.year_range:
        estimate = f"about {result.year}, probably {_format_range(result.year_range)} (80%)."
    rows = [
        (
            f"  f{term.face.id}",
            term.face.name,
            f"born {term.born or '?'}",
            f"looks {_format_range(term.age_range)}",
            f"suggests {_format_range(term.year_range)}",
        )
        for term in result.faces
    ]
    title = f"{result.photo.path or 'A lost file'}: {estimate}"
    return join_text(title, format_table(rows), *result.cautions)


@render_text.register(GroupQueue)
def format_group_queue(result: GroupQueue) -> str:
    if not result.total:
        return "No group is without a name."
    header = "group", "clearest face", "photos", "unnamed companions", "similar faces"
    rows = [
        (f"g{item.group.id}", f"f{item.group.cover}", item.photos, item.companions, item.similar)
        for item in result.groups
    ]
    summary = f"{len(rows):,} of {format_count(result.total, 'unnamed group')}, most useful first."
    return join_text(format_table([header, *rows]), summary)
