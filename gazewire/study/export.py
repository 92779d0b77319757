"""Recordings and other gaze files as tidy CSV tables, or as a BIDS dataset."""

import contextlib
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from gazewire.files.output import drafts_in, new_file, refuse_existing, writing
from gazewire.files.progress import progress
from gazewire.replay.formats import ReadOptions, own_recording, read_gaze_file
from gazewire.stream.errors import GazewireError
from gazewire.stream.stage import Screen, Size
from gazewire.study.export_bids import Dataset
from gazewire.study.export_rows import FileRows
from gazewire.study.export_tables import Tables

_TABLE = r"samples|trials|events|frames|results|words|summaries|result_\w+|[\w-]+_rows"
_HEADER = re.compile(rb"file,viewer,(participant,trial,stimulus|time,event,text)[,\n]")
_log = logging.getLogger("gazewire")


def export(
    files: Sequence[Path | str] | Path | str,
    output: Path | str,
    *,
    bids: bool = False,
    task: str = "gaze",
    options: ReadOptions | None = None,
    screen: Screen | None = None,
    screen_mm: Size | None = None,
    distance_mm: float | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Writes `samples.csv` and other tables into the folder `output`, and returns their paths.

    If `output` ends in `.csv` it takes the samples, and the others go beside it as
    `NAME.words.csv` and so on. Nothing is written unless every file can be read.
    A folder among `files` stands for the XDF recordings in it.
    `task`, `screen_mm` and `distance_mm` describe a BIDS dataset.
    """
    given = [files] if isinstance(files, Path | str) else files
    paths = list(
        {path.resolve(): path for file in given for path in _files_in(Path(file))}.values()
    )
    output, options = Path(output), options or ReadOptions()
    if not paths:
        raise GazewireError("there is no file to export")
    if output.is_file() and (bids or output.suffix.lower() != ".csv"):
        raise GazewireError(f"{output}: is a file; the output must be a folder, or end in .csv")
    if output.suffix.lower() in (".xlsx", ".xls", ".ods", ".tsv") and not output.is_dir():
        raise GazewireError(f"{output}: the output must be a folder, or end in .csv")
    earlier = [] if bids else _earlier_tables(output)
    first = output / "dataset_description.json" if bids else _table_path(output, "samples")
    _refuse_clashes([first, *earlier], paths, overwrite)
    output.parent.mkdir(parents=True, exist_ok=True)
    # Drafts are renamed into place, and a folder may be on another disk than its parent.
    near = output if output.is_dir() else output.parent
    with contextlib.ExitStack() as stack:
        with writing(output):  # and no further, where an input may be at fault
            folder = stack.enter_context(drafts_in(near))
        if bids:
            _write_bids(paths, Dataset(folder, task, screen_mm, distance_mm), options, screen)
            drafts = sorted(path for path in folder.rglob("*") if path.is_file())
            moves = {output / draft.relative_to(folder): draft for draft in drafts}
        else:
            tables = _write_tables(paths, folder, options, screen)
            moves = {_table_path(output, table): draft for table, draft in tables.items()}
        _refuse_clashes(moves, paths, overwrite)
        for target, draft in moves.items():
            with new_file(target, overwrite) as private:
                draft.chmod(private.stat().st_mode)
                draft.replace(private)
    for stale in set(earlier) - set(moves):
        stale.unlink()
    if bids and (others := sorted(set(output.glob("sub-*/beh/*_physio.tsv.gz")) - set(moves))):
        _log.warning(
            "%s: also holds gaze that is not from this export, such as %s", output, others[0]
        )
    return list(moves)


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (found := sorted(one for one in path.iterdir() if one.suffix.lower() == ".xdf")):
        raise GazewireError(f"{path}: holds no .xdf recording; name any other files one by one")
    return found


def _table_path(output: Path, table: str) -> Path:
    if output.suffix.lower() != ".csv":
        return output / f"{table}.csv"
    return output if table == "samples" else output.with_suffix(f".{table}.csv")


def _earlier_tables(output: Path) -> list[Path]:
    """Those of an earlier export to this place, which would pass as part of the new one."""
    first = _table_path(output, "samples")
    names = (path.stem.rpartition(".")[2] for path in first.parent.glob("*.csv"))
    tables = {"samples", *(name for name in names if re.fullmatch(_TABLE, name))}
    found = []
    for path in (_table_path(output, table) for table in sorted(tables)):
        if path.is_file():
            with path.open("rb") as file:
                found += [path] if _HEADER.match(file.read(64)) else []
    return found


def _refuse_clashes(targets: Iterable[Path], inputs: list[Path], overwrite: bool) -> None:
    sources = {path.resolve() for path in inputs}
    for target in targets:
        if target.resolve() in sources:
            raise GazewireError(f"{target}: is one of the files to export; choose another output")
        refuse_existing(target, overwrite)


def _write_tables(
    paths: list[Path], folder: Path, options: ReadOptions, screen: Screen | None
) -> dict[str, Path]:
    tables = Tables(folder)
    for path in progress(paths, "Exporting"):
        rows = FileRows(tables, path, options.participant)
        if recording := own_recording(path, options):
            rows.add_recording(recording)
        else:
            rows.add_gaze_file(read_gaze_file(path, options, screen), screen)
        for warning in rows.warnings:
            _log.warning("%s", warning)
    return tables.write()


def _write_bids(
    paths: list[Path], dataset: Dataset, options: ReadOptions, screen: Screen | None
) -> None:
    for path in progress(paths, "Exporting"):
        recording, file = own_recording(path, options), read_gaze_file(path, options, screen)
        for warning in file.warnings:
            _log.warning("%s", warning)
        own_screen = recording.plan.stage.screen if recording else None
        dataset.add(file, own_screen or screen, options.participant)
    dataset.finish()
