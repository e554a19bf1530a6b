"""Rows from Inspect AI's logs and from Parquet."""

import json
import sys
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from drb_async.errors import UsageError
from drb_async.reports.fields import MAX_FILE_BYTES, MAX_ROW_CHARACTERS, Row, at
from drb_async.reports.replies import SavedReply, prompt_in, read_reply, same_words

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

EPOCH = "inspect_epoch"


def is_log(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("eval"), dict) and "status" in value


def log_rows(path: Path, log: dict[str, Any]) -> Iterator[Row]:
    samples = log.get("samples")
    return (_sample(path, sample) for sample in (samples if isinstance(samples, list) else ()))


def archive_rows(path: Path) -> Iterator[Row]:
    """An .eval file is a ZIP archive with a JSON file for each sample."""
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was run again is written again, and the last one counts.
            samples = {one.filename: one for one in archive.infolist() if one.filename.startswith("samples/")}
            sizes = [one.file_size for one in samples.values()]
            _check_size(path, sum(sizes), max(sizes, default=0))
            for one in samples.values():
                if not one.is_dir():
                    yield _sample(path, json.loads(archive.open(one).read(one.file_size)))
    except UsageError:
        raise
    except Exception as error:  # each method of compression has its own
        raise _broken(path, "an Inspect log", error) from None


def parquet_rows(path: Path) -> Iterator[Row]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise UsageError(
            f"{path}: Parquet needs the parquet extra.\n"
            'Run pip install ".[parquet]" in a clone of drb_async, or export the rows as JSONL.'
        ) from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            _check_size(
                path, sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
            )
            numbers, unpacked = count(1), 0
            for batch in file.iter_batches(16):
                # The header counts a text that many rows repeat only once.
                _check_size(path, unpacked := unpacked + batch.nbytes)
                for row in batch.to_pylist(maps_as_pydicts="strict"):
                    yield Row.of(f"{path}, row {next(numbers)}", row)
    except (pyarrow.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise _broken(path, "Parquet", error) from None


def _sample(path: Path, sample: Any) -> Row:
    def attached(value: Any) -> Any:
        if isinstance(value, str) and value.startswith("attachment://"):
            return at(sample, "attachments", value.removeprefix("attachment://")) or value
        if isinstance(value, dict):
            return {name: attached(item) for name, item in value.items()}
        return [attached(item) for item in value] if isinstance(value, list) else value

    output = attached(at(sample, "output"))
    reply = read_reply({name: at(output, name) for name in ("model", "choices")}) or SavedReply()
    # An agent that submits its answer with a tool leaves it in the completion alone.
    completion, content = at(output, "completion"), at(output, "choices", 0, "message", "content")
    said = content if isinstance(content, str) else prompt_in([{"role": "user", "content": content}])
    submitted = isinstance(completion, str) and completion.strip() and not same_words(completion, said)
    fields = {name: at(sample, name) for name in ("id", "metadata", "store")}
    fields |= {
        "prompt": prompt_in(attached(at(sample, "input"))),
        "article": completion if submitted else reply.article,
        "sources": reply.sources,
        EPOCH: at(sample, "epoch"),
    }
    return Row.of(f"{path}, sample {str(fields['id'])[:60]}", fields)


def _check_size(path: Path, total: int, largest: int = 0) -> None:
    if total > MAX_FILE_BYTES or largest > MAX_ROW_CHARACTERS:
        raise UsageError(
            f"{path}: unpacked, it is over the limit of {MAX_FILE_BYTES:,} bytes for a file, or of "
            f"{MAX_ROW_CHARACTERS:,} for a row.\nExport the reports alone, as JSONL."
        )


def _broken(path: Path, kind: str, error: Exception) -> UsageError:
    reason = " ".join(str(error).split())[:120]
    return UsageError(f"{path}: cannot be read as {kind} ({reason}).\nSave or copy the file again.")
