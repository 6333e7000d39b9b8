"""The methods of `Album` that exchange data with other programs."""

from typing import Any

from kinlens.album.base import AlbumBase
from kinlens.album.browsing import check_page
from kinlens.album.exchange_results import Exported, TreeImport, WhoReport
from kinlens.album.naming_results import PhotoNaming, Who
from kinlens.album.queries.groups import assign_person_ids
from kinlens.core.parallel import Progress
from kinlens.errors import SettingError, check_type
from kinlens.io.files import PathLike
from kinlens.io.sources import PersonSource


class ExchangeMethods(AlbumBase):
    def import_tree(
        self,
        path: PathLike,
        *,
        encoding: str | None = None,
        pictures: bool = True,
        progress: Progress | None = None,
    ) -> TreeImport:
        """Replace the tree, and link the groups whose names match. It can be undone.

        A link to someone whom this tree lacks returns with a later tree that has them.

        Parameters
        ----------
        path : path
            A GEDCOM file or a GEDZIP.
        encoding : str, optional
            Overrides the encoding that its header declares.
        pictures : bool
            Whether to add the pictures that the tree links to, with their dates, and to name the
            faces of its portraits. A GEDZIP's are extracted to ``NAME photos`` beside the album.
        progress : callable, optional
            Called with a stage's name, the number of items done and their total.

        Returns
        -------
        TreeImport
        """
        from kinlens.album.tree import import_gedcom

        with self._write() as db:
            return import_gedcom(db, path, encoding, pictures, progress)

    def export(
        self,
        *,
        xmp: bool = False,
        csv: PathLike | None = None,
        gedzip: PathLike | None = None,
        tagged_copies: PathLike | None = None,
        html: PathLike | None = None,
        unnamed_sheet: PathLike | None = None,
        limit: int = 60,
        progress: Progress | None = None,
    ) -> Exported:
        """Write the confirmed names and the dates, in one or several forms.

        The photos are never changed, and only the files of an earlier export are overwritten.

        Parameters
        ----------
        xmp : bool
            Whether to write MWG regions into XMP sidecars.
        csv : path, optional
            A table of every face. It must end in ``.csv``.
        gedzip : path, optional
            The tree with its pictures and face regions. It must end in ``.gdz``.
        tagged_copies : path, optional
            A directory for copies of the photos, with the XMP embedded.
        html : path, optional
            A directory for a static site of the named people, their relatives and their photos.
        unnamed_sheet : path, optional
            A page to print, with one face of each unnamed group. It must end in ``.html``.
        limit : int
            The maximum number of faces on `unnamed_sheet`. The largest groups come first.
        progress : callable, optional
            Called with a stage's name, the number of items done and their total.

        Returns
        -------
        Exported
            A photo that cannot be read is listed in `errors`, and does not stop the run.

        Raises
        ------
        DataError
            If an output exists and is not an earlier export, or would be empty.
        """
        from kinlens.album import export, html_export
        from kinlens.album.gedzip_export import export_gedzip
        from kinlens.album.indexing import index_paths

        outputs = [p for p in (csv, gedzip, tagged_copies, html, unnamed_sheet) if p is not None]
        if not xmp and not outputs:
            raise SettingError(
                "Pass xmp, csv, gedzip, tagged_copies, html or unnamed_sheet, got none of them."
            )
        check_page(0, limit)
        files = {"csv": csv, "gedzip": gedzip, "unnamed_sheet": unnamed_sheet}
        export.check_outputs(files, {"tagged_copies": tagged_copies, "html": html}, self.path)
        counts: dict[str, Any] = {}
        errors: list[str] = []
        warnings: list[str] = []
        has_ids = xmp or tagged_copies is not None or gedzip is not None
        if xmp or (has_ids and not self._database.is_read_only):
            with self._write() as db:
                if xmp or tagged_copies is not None:
                    # What another program has written since the last `add` is read first.
                    errors += index_paths(db, export.list_export_paths(db), progress).errors
                assign_person_ids(db)
                if xmp:
                    counts["sidecars"], failures = export.write_sidecars(db, progress)
                    errors += failures
        with self._read() as db:
            if csv is not None:
                counts["rows"] = export.write_csv(db, csv)
            if gedzip is not None:
                counts["pictures"], failures, notes = export_gedzip(db, gedzip, progress)
                errors, warnings = errors + failures, warnings + notes
            if tagged_copies is not None:
                counts["copies"], failures, notes = export.write_tagged_copies(
                    db, tagged_copies, progress
                )
                errors, warnings = errors + failures, warnings + notes
            if html is not None:
                counts["pages"], failures = html_export.write_site(db, html, progress)
                errors += failures
            if unnamed_sheet is not None:
                counts["unnamed"], notes = html_export.write_unnamed_sheet(
                    db, unnamed_sheet, limit, progress
                )
                warnings += notes
        return Exported(
            **counts,
            written=tuple(map(str, outputs)),
            errors=tuple(dict.fromkeys(errors)),
            warnings=tuple(warnings),
        )

    def build_report(
        self, result: Who | PhotoNaming, *, note: str = "", photo: PersonSource | None = None
    ) -> WhoReport:
        """Add the pictures, the tree and a note to a finding, for a page to send to a relative.

        Parameters
        ----------
        result : Who or PhotoNaming
            From this album's `who` or `identify_faces`.
        note : str
            Your own text, shown at the top.
        photo : path, bytes, ndarray or PIL.Image.Image, optional
            For a face outside the album: what was given to `who`.

        Returns
        -------
        WhoReport
            `kinlens.write_report` writes it as one self-contained page.
        """
        from kinlens.album.who_report import collect_report

        check_type("result", result, Who | PhotoNaming, "a result of `who` or `identify_faces`")
        check_type("note", note, str, "text")
        with self._read() as db:
            return collect_report(db, result, note, photo)
