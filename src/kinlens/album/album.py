"""The family album."""

import os
from collections.abc import Sequence

from kinlens.album import editing, results
from kinlens.album.browsing import build_face, build_photo, check_page, resolve_photo
from kinlens.album.correction_methods import CorrectionMethods
from kinlens.album.database import AlbumDatabase
from kinlens.album.exchange_methods import ExchangeMethods
from kinlens.album.forgetting import forget_group
from kinlens.album.identities import resolve_group
from kinlens.album.migration import migrate_album
from kinlens.album.naming_methods import NamingMethods
from kinlens.album.probes import FaceRef, resolve_face
from kinlens.album.queries.embeddings import is_migrated
from kinlens.album.queries.faces import get_crop, select_by_group, select_conflicts
from kinlens.album.queries.groups import (
    get_summary,
    select_member_ids,
    select_page,
)
from kinlens.album.results import Change, FacePage, PersonRef
from kinlens.album.schema import check_schema, ensure_schema
from kinlens.core.parallel import Progress
from kinlens.detection.context import get_networks
from kinlens.errors import SettingError
from kinlens.io.files import PathLike
from kinlens.io.sources import PersonSource


def open_album(path: PathLike, *, create: bool = True, progress: Progress | None = None) -> Album:
    """Open an album, and migrate it if it was made with another face network.

    A read-only album can be read. If it needs a migration, a temporary copy gets it.

    Parameters
    ----------
    path : path
        The album's SQLite file.
    create : bool
        Whether to create a missing file.
    progress : callable, optional
        Called with a stage's name, the number of items done and their total.

    Returns
    -------
    Album

    Raises
    ------
    DataError
        If the file is missing, is not an album, or is from a later version of kinlens.
    """
    database = AlbumDatabase(path, create=create)
    if database.is_read_only:
        with database.connect(get_networks()) as db:
            is_current = check_schema(db) and is_migrated(db)
        if not is_current:
            database.use_temporary_copy()
    with database.connect(get_networks(), "rwc") as db:
        ensure_schema(db)
        migrate_album(db, progress)
    return Album(database)


class Album(CorrectionMethods, NamingMethods, ExchangeMethods):
    """An index of photos and faces, with a family tree. `open_album` returns one.

    A group is the faces of one person. Every change of names, groups, links and dates can be
    undone. An album holds no open file, and any number of threads may share it.

    Attributes
    ----------
    path : pathlib.Path
        The album's file, resolved.
    """

    def add(
        self, paths: PathLike | Sequence[PathLike] = (), *, progress: Progress | None = None
    ) -> results.Added:
        """Index photos and videos, with the names and dates in their metadata.

        A scan of several prints is split, and each print is a photo with an id of its own.

        Parameters
        ----------
        paths : path or sequence of paths
            Files, and directories to search recursively. Unchanged files are not read again.
            By default, every directory and file that was added before.
        progress : callable, optional
            Called with a stage's name, the number of items done and their total.

        Returns
        -------
        Added
            A file that cannot be read is listed in `errors`, and does not stop the run.
        """
        from kinlens.album.indexing import index_paths

        paths = [paths] if isinstance(paths, str | os.PathLike) else paths
        with self._write() as db:
            return index_paths(db, paths or None, progress)

    def summary(self) -> results.AlbumSummary:
        """Count the album's photos, faces, groups and people.

        Returns
        -------
        AlbumSummary
        """
        with self._read() as db:
            return get_summary(db)

    def groups(
        self, *, named: bool | None = None, text: str = "", offset: int = 0, limit: int = 60
    ) -> results.GroupPage:
        """List the groups: those with a name first, then by size.

        Parameters
        ----------
        named : bool, optional
            Only the groups with a name, or only those without.
        text : str
            Parts of the name, in any order, in any case, with or without accents.
        offset, limit : int
            The number of results to skip, and the maximum number to return.

        Returns
        -------
        GroupPage
        """
        check_page(offset, limit)
        with self._read() as db:
            return select_page(db, named, text, offset, limit)

    def group(self, someone: PersonRef) -> results.Group:
        """Return one group.

        Parameters
        ----------
        someone : int or str
            A group's id, a name, or a tree id such as ``"@I12@"``.

        Returns
        -------
        Group

        Raises
        ------
        DataError
            If `someone` matches no group, or several.
        """
        with self._read() as db:
            return resolve_group(db, someone)

    def faces(self, someone: PersonRef, *, offset: int = 0, limit: int = 60) -> FacePage:
        """List a group's confirmed faces, then its suggestions, each by descending quality.

        Parameters
        ----------
        someone : int or str
            A group's id, a name, or a tree id such as ``"@I12@"``.
        offset, limit : int
            The number of results to skip, and the maximum number to return.

        Returns
        -------
        FacePage
        """
        check_page(offset, limit)
        with self._read() as db:
            group_id = resolve_group(db, someone).id
            page = [build_face(db, row) for row in select_by_group(db, group_id, offset, limit)]
            return FacePage(faces=tuple(page), total=len(select_member_ids(db, group_id)))

    def face(self, face: FaceRef) -> results.AlbumFace:
        """Return one face.

        Parameters
        ----------
        face : int or path
            A face's id, or a photo of the album such as ``"reunion.jpg#2"``.

        Returns
        -------
        AlbumFace
        """
        with self._read() as db:
            return build_face(db, resolve_face(db, face))

    def photo(self, photo: int | PathLike) -> results.AlbumPhoto:
        """Return one photo, print or video, with its faces.

        Parameters
        ----------
        photo : int or path
            Its id or its file.

        Returns
        -------
        AlbumPhoto
        """
        with self._read() as db:
            return build_photo(db, resolve_photo(db, photo))

    def conflicts(self) -> FacePage:
        """List the confirmed faces of people who were not alive at the photo's date.

        Returns
        -------
        FacePage
        """
        with self._read() as db:
            page = tuple(build_face(db, row) for row in select_conflicts(db, None))
        return FacePage(faces=page, total=len(page))

    def thumbnail(self, face: int) -> bytes:
        """Return a face's stored crop. It needs no file but the album.

        Parameters
        ----------
        face : int
            Its id.

        Returns
        -------
        bytes
            A JPEG of the upright face, 112 pixels square.
        """
        with self._read() as db:
            return get_crop(db, resolve_face(db, face).id)

    def picture(self, photo: int, *, side: int = 1600, second: float | None = None) -> bytes:
        """Render a photo, a print or a video's frame from its file.

        Parameters
        ----------
        photo : int
            Its id.
        side : int
            The maximum length of the longer side, in pixels.
        second : float, optional
            The time of a video's frame, in seconds. By default, the start.

        Returns
        -------
        bytes
            An upright JPEG.

        Raises
        ------
        PhotoError
            If the file is missing or cannot be read.
        """
        from kinlens.album.extraction import render_photo

        return render_photo(self.photo(photo), side, second or 0)

    def name(
        self,
        someone: PersonRef,
        *,
        faces: Sequence[FaceRef] = (),
        group: int | None = None,
        override: bool = False,
        merge: bool = False,
        new: bool = False,
    ) -> Change:
        """Name some faces, or a whole group. A known name joins them to that person.

        Parameters
        ----------
        someone : int or str
            A group's id, a name, or a tree id such as ``"@I12@"``.
        faces : list of int or path
            Face ids, or photos of the album such as ``"reunion.jpg#2"``.
        group : int, optional
            A group's id, instead of `faces`. ``name(7, group=7)`` confirms its suggestions.
        override : bool
            Whether to allow one person twice in a photo, as in a mirror or a collage.
        merge : bool
            Whether a `group` that has a name may be merged with another person who has faces.
        new : bool
            Whether `someone` is the name of a new person, whoever else has that name.

        Returns
        -------
        Change

        Raises
        ------
        TwiceInPhotoError
            If two faces of one photo would become one person, without `override`.
        AmbiguousPersonError
            If the name may mean several people. Its `matches` lists them.
        UnconfirmedMergeError
            If two named people would become one, without `merge`.
        """
        if (group is None) == (not faces):
            raise SettingError(f"Pass either faces or group, got {'both' if faces else 'neither'}.")
        if group is None:
            return self._edit(lambda db: editing.name_faces(db, someone, faces, override, new))
        return self._edit(lambda db: editing.name_group(db, someone, group, override, merge, new))

    def merge(self, groups: Sequence[PersonRef], *, override: bool = False) -> Change:
        """Merge several groups into the first that has a name.

        Parameters
        ----------
        groups : sequence of int or str
            Two or more group ids, names or tree ids.
        override : bool
            Whether to allow one person twice in a photo, as in a mirror or a collage.

        Returns
        -------
        Change

        Raises
        ------
        TwiceInPhotoError
            If two faces of one photo would become one person, without `override`.
        """
        return self._edit(lambda db: editing.merge_groups(db, groups, override))

    def split(self, faces: Sequence[FaceRef]) -> Change:
        """Move faces to a new group, which is never regrouped with their previous one.

        Parameters
        ----------
        faces : list of int or path
            Face ids, or photos of the album such as ``"reunion.jpg#2"``.

        Returns
        -------
        Change
        """
        return self._edit(lambda db: editing.split_faces(db, faces))

    def reject(self, face: FaceRef, someone: PersonRef | None = None) -> Change:
        """Record that a face does not show a person.

        Parameters
        ----------
        face : int or path
            A face's id, or a photo of the album such as ``"reunion.jpg#2"``.
        someone : int or str, optional
            A group's id, a name or a tree id. By default, the face's own group.

        Returns
        -------
        Change
        """
        return self._edit(lambda db: editing.reject_face(db, face, someone))

    def link(
        self,
        someone: PersonRef,
        relative: str | None,
        *,
        override: bool = False,
        merge: bool = False,
    ) -> Change:
        """Link a group to a person of the tree.

        Parameters
        ----------
        someone : int or str
            A group's id, a name, or a tree id such as ``"@I12@"``.
        relative : str or None
            The person's id or name in the tree. None removes the link.
        override : bool
            Whether to allow one person twice in a photo, as in a mirror or a collage.
        merge : bool
            Whether to merge the group with the faces that `relative` already has.

        Returns
        -------
        Change

        Raises
        ------
        UnconfirmedMergeError
            If `relative` already has faces, without `merge`.
        """
        return self._edit(lambda db: editing.link_group(db, someone, relative, override, merge))

    def date(self, photos: Sequence[int | PathLike], date: str | None) -> Change:
        """Set the date of photos or prints. A scan's date applies to all its prints.

        Parameters
        ----------
        photos : list of int or path
            Their ids or files.
        date : str or None
            Such as ``"1923-05-17"``, ``"1920s"`` or ``"about 1900"``. None means unknown.

        Returns
        -------
        Change
        """
        return self._edit(lambda db: editing.set_dates(db, photos, date))

    def undo(self, change: int | None = None) -> Change:
        """Revert the latest change. The last 200 are kept.

        Parameters
        ----------
        change : int, optional
            The `Change.id` that the caller expects to be the latest.

        Returns
        -------
        Change

        Raises
        ------
        DataError
            If there is nothing to undo.
        StaleChangeError
            If `change` is not the latest change.
        """
        with self._write() as db:
            return editing.undo_edit(db, change)

    def forget(self, someone: PersonRef) -> Change:
        """Delete a person's name and confirmed faces permanently, and clear the undo history.

        Suggested faces stay, without a name. A group with no name and no confirmed face is
        deleted whole. `Change.remaining` lists the groups that may show the same person.

        Parameters
        ----------
        someone : int or str
            A group's id, a name, or a tree id such as ``"@I12@"``.

        Returns
        -------
        Change
        """
        with self._write() as db:
            return forget_group(db, someone)

    def tree(self) -> results.Tree:
        """Return the imported tree.

        Returns
        -------
        Tree
        """
        from kinlens.album.tree import load_tree

        with self._read() as db:
            return load_tree(db)

    def search(
        self,
        *,
        person: PersonRef | Sequence[PersonRef] | None = None,
        has_people: bool | None = None,
        like: int | PersonSource | None = None,
        resembling: int | PersonSource | None = None,
        offset: int = 0,
        limit: int = 60,
    ) -> results.Hits:
        """Find photos. By default, those with people come first.

        Parameters
        ----------
        person : int, str or list, optional
            Only photos of this person, or of all of these: group ids, names or tree ids.
        has_people : bool, optional
            Only photos with people, or only those without.
        like : int or photo, optional
            Order by similarity to this face or photo. One without a face is matched by color.
        resembling : int or photo, optional
            Order by the evidence that a photo shows a relative of this face. Excludes `like`.
        offset, limit : int
            The number of results to skip, and the maximum number to return.

        Returns
        -------
        Hits
        """
        from kinlens.album.search import search_photos

        page = check_page(offset, limit)
        with self._read(migrate=like is not None or resembling is not None) as db:
            return search_photos(db, person, has_people, like, resembling, page)
