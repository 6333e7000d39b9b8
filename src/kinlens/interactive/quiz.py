"""A person's own judgements of a data set's pairs, beside the model's on the same pairs."""

import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import numpy as np

from kinlens.core.text import fold_case
from kinlens.errors import DataError, SettingError, check_choice
from kinlens.interactive.pairs import Pair, PairSet
from kinlens.io.files import PathLike, write_text
from kinlens.io.tables import format_csv, read_table

type Answer = Literal["kin", "strangers", "skipped"]

COLUMNS = ("player", "dataset", "method", "a", "b", "truth", "answer", "model", "log10_lr", "time")
REQUIRED_COLUMNS = COLUMNS[:-2]
MAX_NAME_LENGTH = 200
MAX_DRAWS_PER_PAIR = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class QuizScore:
    judged: int
    skipped: int
    player_right: int
    model_right: int
    ahead: Literal["player", "model", "neither"]  # by a sign test at the 5% level


class Quiz:
    """A test of human kinship judgements against the model's, on the same pairs.

    Each answer is written at once, so a quiz can be resumed.

    Parameters
    ----------
    pairs : PairSet
        The pairs to ask about.
    answers : path-like
        The CSV file of answers, which the first answer creates.
    """

    def __init__(self, pairs: PairSet, answers: PathLike) -> None:
        self.pairs, self.path, self._lock = pairs, Path(answers), threading.Lock()

    def draw_pairs(self, player: str, count: int = 20, seed: int | None = None) -> list[Pair]:
        """Draw unanswered pairs, half kin and half strangers, in random order.

        No face occurs twice, since one of its pairs would reveal the label of the other.

        Parameters
        ----------
        player : str
            The name of the player, of 1 to 200 characters; case is ignored.
        count : int, optional
            The maximum number of pairs.
        seed : int, optional
            The random seed.

        Returns
        -------
        list of Pair
            Fewer than `count` if too few pairs remain.
        """
        rng = np.random.default_rng(seed)
        answered = self._get_answered_pairs(player)
        faces: set[int] = set()
        by_label: tuple[list[Pair], list[Pair]] = [], []
        for row in rng.permutation(len(self.pairs))[: len(answered) + count * MAX_DRAWS_PER_PAIR]:
            pair = self.pairs[int(row)]
            is_new = tuple(map(_unescape_cell, pair.names)) not in answered
            if is_new and faces.isdisjoint(pair.faces) and len(by_label[pair.kin]) < count // 2:
                by_label[pair.kin].append(pair)
                faces.update(pair.faces)
            if min(map(len, by_label)) == count // 2:
                break
        drawn = [pair for both in zip(*by_label, strict=False) for pair in both]
        return [drawn[index] for index in rng.permutation(len(drawn))]

    def record_answer(self, player: str, row: int, answer: Answer) -> Pair:
        """Record an answer, unless the player has already answered this pair.

        Parameters
        ----------
        player : str
            The name of the player, of 1 to 200 characters; case is ignored.
        row : int
            The pair's `Pair.row`.
        answer : {"kin", "strangers", "skipped"}
            The player's judgement.

        Returns
        -------
        Pair
            The pair, with its true label.
        """
        check_choice("answer", answer, ("kin", "strangers", "skipped"))
        pair, evaluation = self.pairs[row], self.pairs.evaluation
        labels = ["kin" if is_kin else "strangers" for is_kin in (pair.kin, pair.kin == pair.right)]
        now = datetime.now(UTC).isoformat(timespec="seconds")
        cells = _validate_player(player), evaluation.dataset, evaluation.method, *pair.names
        cells += labels[0], answer, labels[1], str(pair.log10_lr), now
        with self._lock:
            if tuple(map(_unescape_cell, pair.names)) not in self._get_answered_pairs(player):
                rows = [*self._read_rows(), dict(zip(COLUMNS, cells, strict=True))]
                write_text(self.path, format_csv(list(rows[0] | rows[-1]), rows))
        return pair

    def compute_score(self, player: str) -> QuizScore:
        """Score all of a player's answers for this data set and method.

        Parameters
        ----------
        player : str
            The name of the player, of 1 to 200 characters; case is ignored.

        Returns
        -------
        QuizScore
            The counts `judged`, `skipped`, `player_right` and `model_right`, and who is `ahead` by
            a sign test at the 5% level.
        """
        from scipy.stats import binomtest

        answers = self._read_answers(player)
        judged = [row for row in answers if row["answer"].casefold() != "skipped"]
        player_correct, model_correct = (
            np.array([row[column].casefold() == row["truth"].casefold() for row in judged], bool)
            for column in ("answer", "model")
        )
        wins, differences = (
            int((player_correct & ~model_correct).sum()),
            int((player_correct != model_correct).sum()),
        )
        ahead: Literal["player", "model", "neither"] = "neither"
        if differences and binomtest(wins, differences).pvalue < 0.05:
            ahead = "player" if 2 * wins > differences else "model"
        return QuizScore(
            judged=len(judged),
            skipped=len(answers) - len(judged),
            player_right=int(player_correct.sum()),
            model_right=int(model_correct.sum()),
            ahead=ahead,
        )

    def _get_answered_pairs(self, player: str) -> set[tuple[str, ...]]:
        return {(row["a"], row["b"]) for row in self._read_answers(player)}

    def _read_rows(self) -> list[dict[str, str]]:
        rows = read_table(self.path, REQUIRED_COLUMNS).rows if self.path.exists() else []
        if problem := next((row.problem for row in rows if row.problem), None):
            raise DataError(problem)
        return [row.cells for row in rows]

    def _read_answers(self, player: str) -> list[dict[str, str]]:
        key = _validate_player(player), self.pairs.evaluation.dataset, self.pairs.evaluation.method
        expected = [fold_case(_unescape_cell(text)) for text in key]
        rows = ({name: _unescape_cell(cell) for name, cell in r.items()} for r in self._read_rows())
        return [row for row in rows if [fold_case(row[name]) for name in COLUMNS[:3]] == expected]


def _unescape_cell(cell: str) -> str:
    """Strip the apostrophe with which `format_csv` escapes a formula."""
    return cell.strip().lstrip("'")


def _validate_player(player: str) -> str:
    if not 0 < len(name := " ".join(player.split())) <= MAX_NAME_LENGTH:
        raise SettingError(f"player must have 1 to {MAX_NAME_LENGTH} characters, got {len(name)}.")
    return name
