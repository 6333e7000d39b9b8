"""The methods of `Album` that infer who is in a photo."""

from dataclasses import replace
from functools import partial

from kinlens.album import naming_queue, photo_naming
from kinlens.album.ages import AgeRange, parse_age
from kinlens.album.base import AlbumBase
from kinlens.album.browsing import check_page, resolve_photo
from kinlens.album.exchange_methods import ExchangeMethods
from kinlens.album.identification import identify_face
from kinlens.album.model import OUTSIDER_PRIOR
from kinlens.album.naming_results import DateEstimate, GroupQueue, PhotoNaming, Who
from kinlens.album.probes import load_probe
from kinlens.errors import check_prior
from kinlens.io.files import PathLike
from kinlens.io.sources import PersonSource


class NamingMethods(AlbumBase):
    def who(
        self,
        face: int | PersonSource,
        *,
        age: AgeRange | None = None,
        outside: float = OUTSIDER_PRIOR,
        limit: int = 10,
    ) -> Who:
        """Rank everyone in the tree, and every named person, for one face.

        Parameters
        ----------
        face : int, path, bytes, ndarray, PIL.Image.Image or list
            A face's id, or any photos of one person, in the album or outside it.
        age : float, tuple of float or str, optional
            Your estimate of the age in years, such as ``5``, ``(3, 8)`` or ``"3-8"``. It replaces
            the network's.
        outside : float
            The prior probability that it is none of the candidates, above 0 and below 1.
        limit : int
            The maximum number of candidates to return.

        Returns
        -------
        Who
        """
        check_page(0, limit)
        prior, age_range = check_prior(outside, "outside"), None if age is None else parse_age(age)
        with self._read(migrate=True) as db:
            result = identify_face(db, load_probe(db, face), prior, limit, age_range)
        build_report = ExchangeMethods(self._database).build_report
        photo = None if isinstance(face, int) or result.face else face
        return replace(result, build_report=partial(build_report, photo=photo))

    def identify_faces(
        self, photo: int | PathLike, *, outside: float = OUTSIDER_PRIOR, limit: int = 10
    ) -> PhotoNaming:
        """Name every face of a photo jointly. Nothing is changed.

        Each person occurs at most once, all ages refer to one date, and close relatives tend to
        be photographed together. Confirmed names are taken as given.

        Parameters
        ----------
        photo : int or path
            The id or the file of a photo of the album, with at most 200 faces.
        outside : float
            The prior probability that a face is none of the candidates, above 0 and below 1.
        limit : int
            The maximum number of candidates to return for each face.

        Returns
        -------
        PhotoNaming
        """
        check_page(0, limit)
        prior = check_prior(outside, "outside")
        with self._read(migrate=True) as db:
            result = photo_naming.identify_faces(db, resolve_photo(db, photo), prior, limit)
        return replace(result, build_report=ExchangeMethods(self._database).build_report)

    def estimate_date(self, photo: int | PathLike) -> DateEstimate:
        """Estimate a photo's year from the ages and births of its named faces. Nothing is changed.

        Parameters
        ----------
        photo : int or path
            The id or the file of a photo of the album.

        Returns
        -------
        DateEstimate
        """
        with self._read(migrate=True) as db:
            return photo_naming.estimate_date(db, resolve_photo(db, photo))

    def rank_unnamed_groups(self, *, offset: int = 0, limit: int = 10) -> GroupQueue:
        """Order the unnamed groups by how many faces one name would settle.

        Parameters
        ----------
        offset : int
            The number of groups to skip.
        limit : int
            The maximum number of groups to return.

        Returns
        -------
        GroupQueue
        """
        page = check_page(offset, limit)
        with self._read(migrate=True) as db:
            return naming_queue.rank_unnamed_groups(db, page)
