from .album.album import Album, open_album
from .album.exchange_results import Exported, TreeImport
from .album.naming_results import Candidate, Driver, Who
from .album.results import (
    Added,
    AlbumFace,
    AlbumPhoto,
    AlbumSummary,
    Change,
    FacePage,
    Group,
    GroupPage,
    Hit,
    Hits,
    ParentLink,
    Tree,
    TreePerson,
)
from .core.results import plain
from .detection.alignment import AlignedFace
from .detection.context import using
from .detection.listing import faces, faces_of_each
from .detection.results import Face, PhotoFaces
from .eigenfaces.basis import Eigenfaces, Fisherfaces
from .eigenfaces.faceset import FaceSet, read_faces
from .eigenfaces.model import EigenModel
from .eigenfaces.operations import (
    eigen_lab,
    enroll,
    is_face,
    load_eigen_model,
    morph_faces,
    project_face,
    recognize_face,
    train_eigenfaces,
    verify_face,
)
from .eigenfaces.photo_operations import blend_squares, find_regions
from .eigenfaces.recognition import UserBase
from .eigenfaces.results import (
    EigenLab,
    FaceCheck,
    FoundRegions,
    Projection,
    Recognition,
    Verification,
)
from .errors import (
    ClusterError,
    DataError,
    KinlensError,
    LimitError,
    ModelError,
    NoFaceError,
    PhotoError,
    SettingError,
    SeveralFacesError,
    TwiceInPhotoError,
)
from .evaluation.benchmark import bench, train
from .evaluation.results import Evaluation, Retrieval, Trained
from .features.all import (
    Embedding,
    FangFeatures,
    Hog,
    Lbp,
    LearnedCodes,
    MeanColour,
    OnnxDescriptor,
    Pixels,
    Sift,
    ThreePatchLbp,
)
from .features.base import Describer, Views
from .interactive.face_database import FaceDatabase, square_side
from .interactive.landmarks import guess_landmarks, save_landmarks
from .interactive.pairs import Pair, PairSet, open_pairs
from .interactive.photo_cache import Scan, scans_in, weigh_faces
from .interactive.quiz import Quiz
from .io.images import read_photo, write_picture
from .io.landmarks import (
    landmarks_path,
    landmarks_text,
    parse_landmarks,
    read_landmarks,
    write_landmarks,
)
from .io.sources import FaceIn
from .kinship.embeddings import describe, similarities
from .kinship.methods import Method, method_named, method_names
from .kinship.model import Model
from .kinship.results import (
    Evidence,
    IdentityEvidence,
    Ranked,
    Relation,
    ScoredTable,
    Similarity,
    TrioEvidence,
)
from .kinship.verification import (
    compare,
    demo_portraits,
    load_model,
    rank,
    score,
    trio,
    verify,
)
from .ml.neighbours import nearest
from .ml.serialization import check_model_path
from .reports.explanation import explain, jpeg_bytes
from .reports.output import render, report, write_comparison, write_pictures, write_report
from .scorers.all import (
    Bilinear,
    ChromaDistance,
    Cosine,
    FaceSpaceDistance,
    FeatureNeighbours,
    Fusion,
    KinshipHead,
    MultiTask,
    Nrml,
    Relative,
)
from .scorers.base import Examples, Scorer
from .scorers.feature_selection import select_greedily
from .skin.colour import ColourCounts, SkinHistogram, SkinMixture, SkinModel
from .skin.results import PeopleTag, Screened, SkinEvaluation, SkinMask
from .skin.screen import Screen
from .skin.segmentation import SkinData, evaluate_skin, load_skin_model, skin_mask, train_skin
from .skin.tagging import people, screen, train_screen

__version__: str

__all__ = [
    "Added",
    "Album",
    "AlbumFace",
    "AlbumPhoto",
    "AlbumSummary",
    "AlignedFace",
    "Bilinear",
    "Candidate",
    "Change",
    "ChromaDistance",
    "ClusterError",
    "ColourCounts",
    "Cosine",
    "DataError",
    "Describer",
    "Driver",
    "EigenLab",
    "EigenModel",
    "Eigenfaces",
    "Embedding",
    "Evaluation",
    "Evidence",
    "Examples",
    "Exported",
    "Face",
    "FaceCheck",
    "FaceDatabase",
    "FaceIn",
    "FacePage",
    "FaceSet",
    "FaceSpaceDistance",
    "FangFeatures",
    "FeatureNeighbours",
    "Fisherfaces",
    "FoundRegions",
    "Fusion",
    "Group",
    "GroupPage",
    "Hit",
    "Hits",
    "Hog",
    "IdentityEvidence",
    "KinlensError",
    "KinshipHead",
    "Lbp",
    "LearnedCodes",
    "LimitError",
    "MeanColour",
    "Method",
    "Model",
    "ModelError",
    "MultiTask",
    "NoFaceError",
    "Nrml",
    "OnnxDescriptor",
    "Pair",
    "PairSet",
    "ParentLink",
    "PeopleTag",
    "PhotoError",
    "PhotoFaces",
    "Pixels",
    "Projection",
    "Quiz",
    "Ranked",
    "Recognition",
    "Relation",
    "Relative",
    "Retrieval",
    "Scan",
    "ScoredTable",
    "Scorer",
    "Screen",
    "Screened",
    "SettingError",
    "SeveralFacesError",
    "Sift",
    "Similarity",
    "SkinData",
    "SkinEvaluation",
    "SkinHistogram",
    "SkinMask",
    "SkinMixture",
    "SkinModel",
    "ThreePatchLbp",
    "Trained",
    "Tree",
    "TreeImport",
    "TreePerson",
    "TrioEvidence",
    "TwiceInPhotoError",
    "UserBase",
    "Verification",
    "Views",
    "Who",
    "bench",
    "blend_squares",
    "check_model_path",
    "compare",
    "demo_portraits",
    "describe",
    "eigen_lab",
    "enroll",
    "evaluate_skin",
    "explain",
    "faces",
    "faces_of_each",
    "find_regions",
    "guess_landmarks",
    "is_face",
    "jpeg_bytes",
    "landmarks_path",
    "landmarks_text",
    "load_eigen_model",
    "load_model",
    "load_skin_model",
    "method_named",
    "method_names",
    "morph_faces",
    "nearest",
    "open_album",
    "open_pairs",
    "parse_landmarks",
    "people",
    "plain",
    "project_face",
    "rank",
    "read_faces",
    "read_landmarks",
    "read_photo",
    "recognize_face",
    "render",
    "report",
    "save_landmarks",
    "scans_in",
    "score",
    "screen",
    "select_greedily",
    "similarities",
    "skin_mask",
    "square_side",
    "train",
    "train_eigenfaces",
    "train_screen",
    "train_skin",
    "trio",
    "using",
    "verify",
    "verify_face",
    "weigh_faces",
    "write_comparison",
    "write_landmarks",
    "write_picture",
    "write_pictures",
    "write_report",
]
from .album.errors import AmbiguousPersonError as AmbiguousPersonError
from .album.errors import StaleChangeError as StaleChangeError
from .album.errors import UnconfirmedMergeError as UnconfirmedMergeError
from .album.exchange_results import WhoReport as WhoReport
from .album.names import compute_search_key as compute_search_key
from .album.naming_results import DateEstimate as DateEstimate
from .album.naming_results import DatingFace as DatingFace
from .album.naming_results import FaceNaming as FaceNaming
from .album.naming_results import GroupQueue as GroupQueue
from .album.naming_results import PhotoNaming as PhotoNaming
from .album.naming_results import QueuedGroup as QueuedGroup
from .album.photo_listing import PhotoPage as PhotoPage
from .album.photo_listing import list_photos as list_photos
from .album.results import PersonMatch as PersonMatch
from .detection.drawing import draw_faces as draw_faces
from .errors import FaceError as FaceError
from .evaluation.results import Metrics as Metrics
from .evaluation.scores import evaluate_scores as evaluate_scores
from .interactive.live_indexing import add_incrementally as add_incrementally
from .io.dates import format_date_range as format_date_range
from .io.dates import parse_photo_date as parse_photo_date
from .kinship.gallery import Gallery as Gallery
from .kinship.gallery import Match as Match
from .kinship.results import Verdict as Verdict
from .kinship.subjects import FaceSample as FaceSample
from .reports.output import write_figures as write_figures
from .reports.output import write_trials as write_trials
from .skin.tagger_training import evaluate_tagger as evaluate_tagger
from .skin.tagger_training import train_tagger as train_tagger
