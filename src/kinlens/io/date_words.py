"""The vocabulary of typed dates. `normalize_date_text` replaces it with upper-case tokens."""

import re
from collections import defaultdict
from functools import cache

from kinlens.core.text import fold_accents
from kinlens.io.calendars import MONTH_TAGS

LOCALES = "en de de_AT nl fr es ca it pt ro da nb sv is fi et pl cs sk sl hr hu lt lv el ru uk bg"
ROMAN_NUMERALS = "i ii iii iv v vi vii viii ix x xi xii xiii xiv"
# Phrases are separated by spaces, and `_` is a space inside a phrase.
PHRASES = {
    "ABT": "abt about around approx approximately circa ca c cca cir cal calc calculated est "
    "estimated probably prob possibly maybe perhaps say ish um etwa gegen ungefähr vers env "
    "environ hacia aprox alrededor_de cerca cerca_de por_volta_de verso intorno_al omstreeks "
    "rond ongeveer omkring omkr cirka noin około ok kolem okolo asi kb körül około_roku около ок",
    "BEF": "bef before pre prior_to by no_later_than not_after vor avant av antes antes_de prima "
    "prima_del ante voor før före innan ennen przed před înainte_de",
    "AFT": "aft after post since no_earlier_than not_before nach seit après depuis después "
    "después_de depois depois_de após dopo dopo_il na sinds vanaf efter etter po după после",
    "EARLIER": "or_earlier or_before oder_früher ou_avant előtt",
    "LATER": "or_later or_after onward onwards oder_später ou_après jälkeen után",
    "FROM": "from von vom van desde dal från fra od",
    "TO": "to until till til through thru bis jusqu'à jusqu'en hasta até fino_al tot do до",
    "BET": "bet betw btw between zwischen zw entre tra tussen mellan mellem mellom między mezi "
    "между",
    "AND": "and und et och og",
    "OR": "or oder ou oppure eller lub albo nebo tai vagy или",
    "EARLY": "early anfang frühe début début_des principios_de begin",
    "MID": "mid mitte milieu_des mediados_de midden",
    "LATE": "late ende späte fin fin_des finales_de eind",
    "SEASON": "spring summer autumn fall easter frühling frühjahr sommer herbst ostern printemps "
    "été automne pâques primavera verano otoño estate autunno lente zomer herfst sommar",
    "WINTER": "winter hiver invierno inverno vinter",
    "dec": "christmas xmas weihnachten noël navidad natale kerst",
    "DECADE": "années años anos anni jaren década",
    "CENTURY": "century cent jahrhundert jh siècle eeuw",
    "BC": "bc bce b_c b_c_e v_chr av_j-c",
    "": "the in on of im am le en de del el los il nel em op den an year jahr jahre anno année "
    "dem monday tuesday wednesday thursday friday saturday sunday "
    "roku r г года ad a_d ce gregorian @#dgregorian@",
    "CAL:julian": "@#djulian@ julian",
    "CAL:hebrew": "@#dhebrew@ hebrew",
    "CAL:french_republican": "@#dfrench_r@ french_r",
    "CAL:islamic": "@#dhijri@ hijri",
    "CAL:persian": "@#djalali@ jalali",
}
TOKENS = {
    fold_accents(phrase).replace("_", " "): token
    for token, phrases in PHRASES.items()
    for phrase in phrases.split()
}
LETTER = r"[^\W\d_]"
PHRASE_PATTERN = re.compile(
    rf"(?<!{LETTER})(?:%s)(?!{LETTER})\.?"
    % "|".join(
        re.escape(phrase).replace(r"\ ", r"[._ ]+") for phrase in sorted(TOKENS, key=len)[::-1]
    )
)
PUNCTUATION = str.maketrans(
    dict.fromkeys("’‘´`", "'")
    | dict.fromkeys("‐‑‒–—−", "-")
    | dict.fromkeys("()[],", " ")
    | {"~": " ABT ", "≈": " ABT ", "<": " BEF ", ">": " AFT ", "&": " AND "}
)
SUBSTITUTIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\d)(t| +)\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)? ?(z|[+-]\d\d:?\d\d)?$", ""),
        (r"(?<=\d)-ish\b", " ish"),
        (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"),
        (r"(?<=\d)(st|nd|rd|th|eme|e)\b|(?<=\b1)(er|o)\b", ""),
        (r"(?<=\d\d)00(-?tal(l?et)?|-luku|-luvulla)\b", "XX"),  # Nordic centuries
        (r"(?<=\d0)('?s|-?er(ne)?|-?tal(l?et)?|-luku|-luvulla)\b", "S"),
    ]
]
UNCERTAIN_YEAR = re.compile(r"(?<![\d?])[12](?:[\dx?_*#u]{3}(?!\w)|\d--$|\d\d-$)")
UNCERTAIN_FIELD = re.compile(r"(?<![\w?])(?:\d[x?_]|[x?_]{2})(?![\w?])")


def normalize_date_text(text: str) -> str:
    """Lower the case, and write an uncertain digit of a year as X and an unknown field as 00."""
    # In `INT date (phrase)`, the date is the interpretation of the phrase.
    text = re.sub(r"(?i)^int\b(.*?)(\(.*\))?$", r"abt \1", text)
    text = " ".join(fold_accents(text.translate(PUNCTUATION)).split())
    for pattern, replacement in SUBSTITUTIONS:
        text = pattern.sub(replacement, text)
    text = UNCERTAIN_YEAR.sub(lambda year: re.sub(r"\D", "X", year[0]), text)
    text = UNCERTAIN_FIELD.sub("00", re.sub(r"(?<![-./?])\?+$", "?", text)).replace("?", " abt ")
    text = PHRASE_PATTERN.sub(
        lambda phrase: f" {TOKENS[re.sub(r'[._ ]+', ' ', phrase[0]).strip()]} ", text
    )
    text = re.sub(r"\b(BEF|AFT|MID|EARLY|LATE|ABT) +-", r"\1 ", text)
    return " ".join(text.split())


def find_months(word: str, calendar_name: str) -> set[int]:
    """Return each month that `word` can name. Languages disagree on some, such as `listopad`."""
    tags = MONTH_TAGS.get(calendar_name, MONTH_TAGS["gregorian"]).split()
    if word in tags:
        return {tags.index(word) + 1}
    if calendar_name == "french_republican":  # each tag is a prefix of the month's name
        is_name = word[:4] in tags and word.endswith(("aire", "ose", "al", "dor"))
        return {tags.index(word[:4]) + 1} if is_name else set()
    return (
        _load_month_names().get(word, set()) if calendar_name in ("gregorian", "julian") else set()
    )


@cache
def _load_month_names() -> dict[str, set[int]]:
    from babel.dates import get_month_names

    months = defaultdict(set)
    for locale in LOCALES.split():
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, locale).items():
                    months[fold_accents(name).strip(".")].add(number)
    for number, numeral in enumerate(ROMAN_NUMERALS.split()[:12], 1):
        months[numeral].add(number)
    return dict(months)
