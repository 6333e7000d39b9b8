"""The methods of `Album` that correct prints, rotations and faces."""

from collections.abc import Sequence

from kinlens.album import corrections
from kinlens.album.base import AlbumBase
from kinlens.album.browsing import build_photo, resolve_photo
from kinlens.album.extraction import read_pixels
from kinlens.album.probes import FaceRef
from kinlens.album.results import Change
from kinlens.core.arrays import Photo
from kinlens.io.files import PathLike


class CorrectionMethods(AlbumBase):
    def set_prints(
        self, photo: int | PathLike, prints: Sequence[Sequence[Sequence[float]]] | None
    ) -> Change:
        """Correct how a scan is split into prints. Its faces keep their ids and names.

        Parameters
        ----------
        photo : int or path
            The scan's id or file, or the id of any of its prints.
        prints : list or None
            The four corners (x, y) of each print, in any order, in pixels of the scan as `picture`
            shows it at full size. An empty list makes one photo of the scan. None restores the
            automatic split.

        Returns
        -------
        Change

        Raises
        ------
        PhotoError
            If the file is missing or has changed.
        """
        with self._write(migrate=True) as db:
            return corrections.set_prints(db, photo, prints)

    def rotate(self, photos: Sequence[int | PathLike], degrees: int = 90) -> Change:
        """Rotate how photos or prints are displayed. Their files are not altered.

        Parameters
        ----------
        photos : list of int or path
            Their ids or files.
        degrees : {90, 180, 270, -90}
            Clockwise, from how each is displayed now.

        Returns
        -------
        Change
        """
        return self._edit(lambda db: corrections.rotate_photos(db, photos, degrees))

    def draw_face(self, photo: int | PathLike, box: Sequence[float]) -> Change:
        """Add a face that the detector missed. It gets an embedding if it can be aligned.

        Parameters
        ----------
        photo : int or path
            The id or the file of a photo, or the id of a print.
        box : sequence of float
            Left, top, right and bottom, in pixels of the photo as `picture` shows it at full size.

        Returns
        -------
        Change
            Its `face` is the new face's id.

        Raises
        ------
        DataError
            If the photo already has a face there.
        PhotoError
            If the file is missing or has changed.
        """
        with self._write(migrate=True) as db:
            return corrections.draw_face(db, photo, box)

    def remove_faces(self, faces: Sequence[FaceRef]) -> Change:
        """Remove false faces. No later `add` brings them back.

        Parameters
        ----------
        faces : list of int or path
            Face ids, or photos of the album such as ``"reunion.jpg#2"``.

        Returns
        -------
        Change
        """
        return self._edit(lambda db: corrections.remove_faces(db, faces))

    def read_pixels(self, photo: int | PathLike) -> Photo:
        """Read a photo or a print at full size, cut out and upright.

        Parameters
        ----------
        photo : int or path
            Its id or its file.

        Returns
        -------
        (height, width, 3) ndarray of uint8
            The boxes of ``album.photo(photo).faces`` are in these pixels.

        Raises
        ------
        PhotoError
            If the file is missing, cannot be read, or is a video.
        """
        with self._read() as db:
            result = build_photo(db, resolve_photo(db, photo))
        return read_pixels(result)
