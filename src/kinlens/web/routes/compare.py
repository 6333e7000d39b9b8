"""Routes of Compare."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

import kinlens
from kinlens.web.responses import RequestModel, to_download, to_json
from kinlens.web.routes.photos import PhotoRegistry


class CompareRequest(RequestModel):
    faces: Annotated[list[tuple[str, int]], Field(min_length=2, max_length=3)]
    relation: kinlens.Relation = "any"
    identity: bool = False
    prior: float | None = None


def create_router(registry: PhotoRegistry, model: kinlens.Model) -> APIRouter:
    router = APIRouter(prefix="/compare")

    def compute_evidence(body: CompareRequest) -> kinlens.Evidence:
        faces = [(registry[key], number) for key, number in body.faces]
        return kinlens.weigh_faces(
            faces, relation=body.relation, model=model, identity=body.identity
        )

    @router.post("")
    def compare_faces(body: CompareRequest) -> Response:
        evidence = compute_evidence(body)
        parents = evidence.resemblance if isinstance(evidence, kinlens.TrioEvidence) else {}
        ratios = {
            parent: kinlens.explain(replace(evidence, log10_lr=alone.log10_lr)).ratio
            for parent, alone in parents.items()
        }
        explanation = kinlens.plain(kinlens.explain(evidence)) | {"parent_ratios": ratios}
        return to_json(kinlens.plain(evidence) | explanation)

    @router.post("/report")
    def download_report(body: CompareRequest) -> Response:
        return to_download(kinlens.report(compute_evidence(body), prior=body.prior))

    return router
