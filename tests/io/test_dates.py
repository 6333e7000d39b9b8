import datetime
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinlens.errors import SettingError
from kinlens.io.dates import format_date_range, parse_date, parse_photo_date

# Each expected range, with its spellings separated by `|`.
SPELLINGS = {
    "1923": "1923|(1923)|[1923]|in 1923|1923.|summer 1923|early 1923|1923-00-00|??.??.1923|1923 AD",
    "17 May 1923": "17 MAY 1923|1923-05-17|May 17, 1923|17.5.1923|5/17/1923|1923:05:17 10:00:00|"
    "1923-05-17T10:00+01:00|19230517|17th of May 1923|17. Mai 1923|17 de mayo de 1923|17.V.1923|"
    "17 maja 1923 r.|17 мая 1923|le 17 mai 1923|17-May-1923|17MAY1923|1923. május 17.|"
    "@#DGREGORIAN@ 17 MAY 1923|１９２３-05-17",
    "May 1923": "MAY 1923|1923-05|5/1923|?? MAY 1923|1923-05-xx|1? May 1923|maggio 1923",
    "1 August 1923": "1er août 1923|Wednesday, 1 August 1923|1 Aug. 1923",
    "December 1923": "Christmas 1923|Dez 1923",
    "1 January 1970": "1 January 1970|1970-01-01",
    "1 January 1980": "1 JAN 1980|1980-01-01|1/1/1980",
    "2 January 1923 to 1 February 1923": "01/02/1923",
    "17 May 1923 to 19 May 1923": "17-19 May 1923|BET 17 AND 19 MAY 1923|1923-05-17/1923-05-19",
    "17 May 1923 to 30 June 1923": "17 May - June 1923",
    "May 1923 to June 1923": "May-June 1923|May or June 1923",
    "October 1923 to November 1923": "listopad 1923",
    "February 1923 to June 1923": "Q2 1923",
    "December 1922 to March 1924": "winter 1923",
    "1920 to 1929": "1920s|1920's|1920’s|the 1920s|1920-1929|1920 – 1929|BET 1920 AND 1929|1920-29|"
    "FROM 1920 TO 1929|192?|192x|192_|192-|1920er|1920er Jahre|années 1920|1920-talet|1920..1929|"
    "zwischen 1920 und 1929|de 1920 à 1929|entre 1920 y 1929|tussen 1920 en 1929|1929-1920|"
    "AFT 1920 BEF 1929|after 1920 and before 1929|1920 or 1929|1920 (or 1929)",
    "1920 to 1939": "1920s-1930s|1920s-30s|1920s or 1930s|1920's to 1930's|192x-193x",
    "1920 to 1924": "early 1920s|Anfang 1920er",
    "1922 to 1927": "mid-1920s",
    "1925 to 1934": "late 1920s - early 1930s",
    "1900 to 1909": "1900s",
    "1900 to 1919": "1900s-1910s",
    "1900 to 1949": "early 1900s",
    "1900 to 1999": "19??|19xx|1900-talet|19--|late 1900s",
    "1800 to 1899": "1800s|18??",
    "1800 to 1900": "19th century|19. Jahrhundert",
    "1890 to 1899": "189?",
    "1911 to 1912": "1911-12|1911/12",
    "1648 to 1649": "1648/49|1648/9|1648/1649",
    "1699 to 1700": "1699/00",
    "12 February 1648 to 31 December 1649": "12 FEB 1648/9",
    "1845 to 1855": "ABT 1850|Abt. 1850|c. 1850|c1850|ca.1850|EST 1850|1850?|1850 (?)|~1850|1850??|"
    "INT 1850 (x 12)|um 1850|vers 1850|omstreeks 1850|ok. 1850|1850ish|1850-ish|около 1850",
    "1930 or earlier": "BEF 1930|before 1930|TO 1930|vor 1930|pre-1930|avant 1930|<1930|före 1930|"
    "antes de 1930|prima del 1930|voor 1930|przed 1930|not after 1930|до 1930|bis 1930",
    "1905 or earlier": "EST BEF 1900|BEF ABT 1900",
    "1648 or later": "FROM 1648/49|FROM 1648 OR 1649",
    "1649 or earlier": "BEF 1648/49",
    "1910 or later": "AFT 1910|FROM 1910|nach 1910|après 1910|post-1910|después de 1910|1910+|"
    "dopo il 1910|efter 1910|not before 1910|1910-|>1910",
    "5 January 1701": "@#DJULIAN@ 25 DEC 1700|JULIAN 25 DEC 1700",
    "5 September 1899": "1 TSH 5660|@#DHEBREW@ 1 TSH 5660|HEBREW 1 TSH 5660",
    "14 September 1939 to 2 October 1940": "HEBREW 5700",
    "20 February 1901": "1 ADS 5661|1 ADR 5661",
    "9 November 1799": "@#DFRENCH R@ 18 BRUM 8|FRENCH_R 18 BRUM 8|18 brumaire an VIII",
    "8 April 1902 to 12 April 1902": "@#DHIJRI@ 1 MUHAR 1320",
    "21 March 1941": "@#DJALALI@ 1 FARVA 1320",
    "44 BCE": "44 BCE|44 B.C.",
    "15 March 44 BCE": "15 MAR 44 B.C.|JULIAN 15 MAR 44 BCE",
}


@pytest.mark.parametrize("expected", SPELLINGS)
def test_spellings_give_expected_range(expected):
    texts = [*SPELLINGS[expected].split("|"), expected]
    dates = {text: parse_date(text) for text in texts}
    actual = {text: date and format_date_range(date) for text, date in dates.items()}
    assert actual == dict.fromkeys(texts, expected)


def test_bounds_are_years():
    date = parse_date(" 17 MAY 1923 ")
    assert (date.earliest, date.latest) == pytest.approx((1923.376, 1923.379), abs=0.001)
    assert date.text == "17 MAY 1923"
    assert parse_date("1900s", prefer_century=True).latest == 2000


@pytest.mark.parametrize(
    "text",
    [
        *("", "unknown", "?", "17 MAY", "(stillborn)", "1/2/23", "(aged 102)", "102", "195", "20s"),
        *("1950 (aged 30)", "not 1900", "1900 census", "ennen sotaa 1939", "BET 1920", "19230"),
        *(
            "31/31/1923",
            "31 FEB 1923",
            "0000:00:00 00:00:00",
            "1920-15",
            "17 Foo 1923",
            "1920 ± 10",
        ),
        *(
            "@#DROMAN@ 2650",
            "@#DUNKNOWN@ 1900",
            "_MAYAN 1900",
            "1 TSH 660",
            "ab. 1900",
            "1923 " * 100,
        ),
    ],
)
def test_text_that_is_not_wholly_understood_is_unknown(text):
    assert parse_date(text) is None


@pytest.mark.parametrize("text", ["2923", "1723", "AFT 2923", "BEF 1800", "1923-02-31", "soon"])
def test_impossible_photo_date_is_rejected(text):
    with pytest.raises(SettingError, match="date=") as error:
        parse_photo_date(text)
    assert error.value.parameter == "date"


def test_possible_photo_date_is_accepted():
    for text in (str(datetime.date.today()), "1800s", "1970-01-01", "1 January 1980"):
        assert parse_photo_date(text).text == text
    assert format_date_range(parse_photo_date("unknown")) == "unknown"


WORDS = sorted({word for texts in SPELLINGS.values() for word in texts.replace("|", " ").split()})


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=5), st.sampled_from(" -/"))
def test_any_text_gives_an_ordered_range_or_none(words, separator):
    text = separator.join(words)
    if date := parse_date(text):
        assert date.earliest < date.latest
        assert format_date_range(date)
    with suppress(SettingError):
        parse_photo_date(text)
