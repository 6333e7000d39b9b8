"""Routes of Pairs and of the quiz."""

import threading
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Response

import kinlens
from kinlens.web.config import ServerConfig
from kinlens.web.responses import RequestModel, Side, to_jpeg, to_json

PAGE_SIZE = 24


class PlayerRequest(RequestModel):
    player: str


class AnswerRequest(PlayerRequest):
    row: int
    answer: Literal["kin", "strangers", "skipped"]


class QuizLoader:
    """Scores the data set in a background thread on first request, since it can take minutes."""

    def __init__(self, config: ServerConfig, root: Path) -> None:
        if not root.exists():
            raise kinlens.DataError(f"{root} does not exist.")
        self._config, self._root, self._lock = config, root, threading.Lock()
        self._thread = threading.Thread(target=self._load_quiz, daemon=True)
        self._quiz: kinlens.Quiz | None = None
        self._error_message = "The data set could not be weighed. The terminal says why."
        self._progress: dict[str, Any] = {}

    def poll_progress(self) -> dict[str, Any] | None:
        with self._lock:
            if self._thread.ident is None:
                self._thread.start()
        self._thread.join(0.4)
        return self._progress if self._thread.is_alive() else None

    @property
    def quiz(self) -> kinlens.Quiz:
        if self.poll_progress() is not None:
            raise HTTPException(409, "The data set is still being weighed.")
        if self._quiz is None:
            raise kinlens.DataError(self._error_message)
        return self._quiz

    def _load_quiz(self) -> None:
        def set_progress(stage: str, done: int, total: int) -> None:
            self._progress = {"stage": stage, "done": done, "total": total}

        method, dataset = self._config.method or self._config.model, self._config.dataset
        try:
            pairs = kinlens.open_pairs(self._root, method, dataset=dataset, progress=set_progress)
            self._quiz = kinlens.Quiz(pairs, self._config.answers)
        except kinlens.KinlensError as error:
            self._error_message = str(error)


def create_router(config: ServerConfig, root: Path) -> APIRouter:
    router, loader = APIRouter(), QuizLoader(config, root)

    @router.get("/pairs/summary")
    def get_summary() -> Response:
        if (progress := loader.poll_progress()) is not None:
            return to_json({"progress": progress})
        pairs, answers = loader.quiz.pairs, str(config.answers.absolute())
        metrics = kinlens.plain(pairs.evaluation)
        return to_json(metrics | {"relations": pairs.relations, "answers": answers})

    @router.get("/pairs")
    def list_pairs(
        shown: Literal["all", "right", "wrong", "kin", "strangers"] = "all",
        relation: str | None = None,
        order: Literal["listed", "most alike", "least alike"] = "listed",
        start: Annotated[int, Query(ge=0)] = 0,
    ) -> Response:
        pairs = loader.quiz.pairs
        rows = pairs.select_rows(shown, relation, order)
        items = [pairs[row] for row in rows[start : start + PAGE_SIZE].tolist()]
        return to_json({"items": items, "total": len(rows), "step": PAGE_SIZE})

    @router.get("/pairs/faces/{face}")
    def get_face(face: int, side: Side = 160) -> Response:
        return to_jpeg(loader.quiz.pairs.crop_face(face, side))

    @router.post("/quiz/round")
    def draw_round(body: PlayerRequest) -> Response:
        # Withhold the label, verdict and file names until the answer is recorded.
        drawn = loader.quiz.draw_pairs(body.player)
        return to_json([{"row": p.row, "faces": p.faces, "relation": p.relation} for p in drawn])

    @router.post("/quiz/answer")
    def record_answer(body: AnswerRequest) -> Response:
        return to_json(loader.quiz.record_answer(body.player, body.row, body.answer))

    @router.get("/quiz/score")
    def get_score(player: str) -> Response:
        return to_json(loader.quiz.compute_score(player))

    return router
