"""The run.db file: who may open it, and in which format."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from drb_async.errors import StorageError, UsageError

APPLICATION_ID = 0x44524241  # "DRBA"
MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def path_in(out: Path) -> Path:
    return out / "run.db"


@contextmanager
def explained(out: Path) -> Iterator[None]:
    """Turns SQLite's errors into one that says what to do."""
    try:
        yield
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            way_out = "It is damaged. Restore a copy, try sqlite3's .recover, or pass a new --out."
        elif name.startswith("SQLITE_BUSY"):
            way_out = "Another program is writing to it. Close that program and run the same command."
        else:
            way_out = "Check that its disk has room and can be written, then run the same command."
        raise StorageError(f"{path_in(out)}: {error}.\n{way_out}") from error


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keeps other writers out. The system drops the lock when its process dies."""
    # A moment's patience, because `is_live` takes the lock to test it.
    lock = FileLock(out / "run.lock", timeout=0.5, thread_local=False)
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(
            f"{out}: another process is working in this folder.\n"
            f"Watch it with `python -m drb_async status --out {out}`, or pass another --out."
        ) from None
    except OSError as error:
        raise UsageError(f"{out}: cannot write there ({error.strerror}).\nPass another --out.") from None
    try:
        yield
    finally:
        lock.release()


def is_live(out: Path) -> bool:
    try:
        with FileLock(out / "run.lock", timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return False  # nobody can be writing to a folder that is read-only


def needs_migration(out: Path) -> bool:
    if not path_in(out).is_file():
        return False
    with _read_only(out) as db:
        return 0 < _version(db, out) < len(MIGRATIONS)


def connect(out: Path) -> sqlite3.Connection:
    """The one writer's connection, to a file that is created or migrated. Hold `locked(out)` first."""
    with explained(out):
        db = sqlite3.connect(path_in(out), isolation_level=None, timeout=30)
        try:
            version = _version(db, out)
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA fullfsync = ON")  # macOS's plain fsync stops at the drive's cache
            db.execute("PRAGMA foreign_keys = ON")
            _migrate(db, version)
        except BaseException:
            db.close()
            raise
        return db


@contextmanager
def scratch_copy(out: Path) -> Iterator[sqlite3.Connection]:
    """The run, or an empty one, in a temporary file that can be changed freely."""
    with explained(out), closing(sqlite3.connect("", isolation_level=None)) as copy:
        if path_in(out).exists():
            with reading(out) as db:
                db.backup(copy)
        else:
            _migrate(copy, 0)
        copy.execute("PRAGMA foreign_keys = ON")
        yield copy


@contextmanager
def reading(out: Path) -> Iterator[sqlite3.Connection]:
    """One consistent, read-only view, even of a live run."""
    if not path_in(out).is_file():
        raise UsageError(f"{path_in(out)}: no such file.\nPass the --out of an earlier `run` or `import`.")
    with _read_only(out) as db:
        db.execute("BEGIN")
        if (version := _version(db, out)) == len(MIGRATIONS):
            yield db
            return
        with closing(sqlite3.connect("", isolation_level=None)) as copy:
            db.backup(copy)
            _migrate(copy, version)
            yield copy


@contextmanager
def _read_only(out: Path) -> Iterator[sqlite3.Connection]:
    address = f"{path_in(out).resolve().as_uri()}?mode=ro"
    with explained(out), closing(sqlite3.connect(address, uri=True, isolation_level=None)) as db:
        yield db


@contextmanager
def changing(out: Path) -> Iterator[sqlite3.Connection]:
    """One transaction under the lock, for a command that runs no event loop."""
    with locked(out), explained(out), closing(connect(out)) as db, transaction(db):
        yield db


@contextmanager
def transaction(db: sqlite3.Connection, *, durable: bool = True) -> Iterator[None]:
    """Every commit survives a crash. A `durable` one, and all before it, survive a power cut too."""
    db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
    db.execute("BEGIN")
    with db:
        yield


def savepoint(db: sqlite3.Connection) -> Callable[[], object]:
    """Inside a transaction. Returns what undoes the changes from here on."""
    db.execute("SAVEPOINT here")
    return lambda: db.execute("ROLLBACK TO here")


def _version(db: sqlite3.Connection, out: Path) -> int:
    version, owner, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise UsageError(f"{path_in(out)}: another program's database.\nPass another --out.")
    if version > len(MIGRATIONS):
        raise UsageError(
            f"{path_in(out)}: written by a newer drb_async (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}).\nUpgrade drb_async. The file has not been changed."
        )
    return int(version)


def _migrate(db: sqlite3.Connection, version: int) -> None:
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        db.executescript(
            f"BEGIN; {script.read_text('utf-8')}\n"
            f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}; COMMIT;"
        )
