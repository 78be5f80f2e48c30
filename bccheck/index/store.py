"""One SQLite file a project, which holds what earlier runs learnt of its files.

A run holds the file's lock, and writes nothing until its end. If it cannot have the lock or may not
write, it works on a copy in memory. SQLite has no checksums, and a damaged search would silently
miss a file, so the file carries a checksum. Whatever goes wrong, it costs only time.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import pickle
import re
import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from hashlib import blake2b
from typing import IO, Any, TypeVar

from bccheck.common import cache_files
from bccheck.readers.search_terms import TERM_MARKS

_START = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = MEMORY;
    PRAGMA synchronous = OFF;
    PRAGMA cache_spill = OFF;
    PRAGMA cache_size = -65536;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS blobs (key TEXT PRIMARY KEY, data BLOB);
    CREATE TABLE IF NOT EXISTS states (name TEXT UNIQUE, data BLOB);
    CREATE TABLE IF NOT EXISTS needs (name TEXT UNIQUE, blobs TEXT);
    CREATE TABLE IF NOT EXISTS probes (paths BLOB);
    CREATE TABLE IF NOT EXISTS contents (number INTEGER PRIMARY KEY, key TEXT, imports TEXT);
    CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(
        listed, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_{marks}'"
    );
"""
_TERM = rf"(?:[\w{TERM_MARKS}]|[^\0-\x7f])+"
# By default the search writes out and merges its index after each megabyte of terms.
_ROOM_FOR_TERMS = "INSERT INTO terms (terms, rank) VALUES ('hashsize', 33554432)"
# SQLite leaves these four bytes of its header, `user_version`, to the application.
_CHECKSUM = slice(60, 64)
_MOST_STATES = 6
_MOST_BATCHES = 32
_SPARE_CONTENTS = 2000
_WORTH_SAVING = 32
_ANSWERS = "answers"
_Value = TypeVar("_Value")


def digest(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()


def packed(value: object) -> tuple[str, bytes]:
    """A value as the store keeps it: its key, and its bytes."""
    data = pickle.dumps(value)
    return digest(data), data


class Store:
    def __init__(self, folder: str | None, project: str, may_save: bool = True) -> None:
        """With no `folder`, what is learnt lasts for one run."""
        self._folder = cache_files.private_folder(folder)
        path = self._folder and os.path.join(self._folder, _name_for(project))
        if path and may_save:
            self._file, self._database = _opened(path)
        else:
            self._file, self._database = None, _copy_of(path) if path else _connected(":memory:")
        self._values: dict[str, Any] = {}
        self._loaded: dict[str, Any] = {}
        self._imports: dict[int, set[str]] = {}
        self._news = 0
        self._answers: dict[str, set[int]] = self.value(_ANSWERS) or {}
        """What the last run searched for. The next asks much the same, some thousand times."""
        self._asked: set[str] = set()
        self.numbers: dict[str, int] = dict(
            self._database.execute("SELECT key, number FROM contents")
        )
        """The contents that can be searched, each with the number by which a search names it."""

    def value(self, key: str) -> Any:
        if key not in self._values:
            row = self._database.execute("SELECT data FROM blobs WHERE key = ?", [key]).fetchone()
            self._values[key] = row and pickle.loads(row[0])
        return self._values[key]

    def keep_loaded(self, values: dict[str, Any]) -> None:
        self._values |= values

    def unload_all_but(self, keys: set[str]) -> None:
        """For a process that lives long. What is unloaded can be loaded again."""
        self._values = {key: value for key, value in self._values.items() if key in keys}

    def put(self, blobs: Iterable[tuple[str, bytes]]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", blobs)
        self._news += _WORTH_SAVING

    def lacking(self, keys: set[str]) -> set[str]:
        return keys.difference(key for (key,) in self._database.execute("SELECT key FROM blobs"))

    def add_content(self, key: str, terms: str, imports: str) -> int:
        insert = self._database.execute
        if not self.numbers:
            insert(_ROOM_FOR_TERMS)
        number = insert("INSERT INTO contents VALUES (NULL, ?, ?)", [key, imports]).lastrowid or 0
        insert("INSERT INTO terms (rowid, listed) VALUES (?, ?)", [number, terms])
        self.numbers[key] = number
        self._news += 1
        if self._answers:
            for term in self._answers.keys() & _folded(terms).split(" "):
                self._answers[term].add(number)
        return number

    def imports_of(self, number: int) -> set[str]:
        if number not in self._imports:
            row = self._database.execute("SELECT imports FROM contents WHERE number = ?", [number])
            self._imports[number] = set(row.fetchone()[0].split())
        return self._imports[number]

    def having(self, term: str) -> set[int]:
        """The numbers of the contents that have a term, in any case."""
        term = _folded(term)
        if term not in self._answers:
            words = re.findall(_TERM, term)
            if words != [term]:  # A name such as `cmake-out` is several terms, or none.
                return set.intersection(*map(self.having, words)) if words else set()
            query = "SELECT rowid FROM terms WHERE terms MATCH ?"
            rows = self._database.execute(query, [f'"{term}"'])
            self._answers[term] = {number for (number,) in rows}
        self._asked.add(term)
        return self._answers[term]

    def remembered(self, key: str, compute: Callable[[], _Value]) -> _Value:
        """A value that is kept for as long as some state lists its key."""
        value: _Value | None = self.value(key)
        if value is None:
            value = self._values[key] = compute()
            self.put([(key, pickle.dumps(value))])
        return value

    def states(self, first: str) -> Iterator[Any]:
        """What each kind of scan last saw, starting with the kind called `first`."""
        query = "SELECT name FROM needs ORDER BY name = ? DESC, rowid DESC"
        for (name,) in self._database.execute(query, [first]).fetchall():
            if name not in self._loaded:
                row = self._database.execute("SELECT data FROM states WHERE name = ?", [name])
                self._loaded[name] = pickle.loads(row.fetchone()[0])
            yield self._loaded[name]

    def put_state(self, name: str, state: object, blobs: Iterable[str]) -> None:
        """`blobs` are the keys of the values that it needs. What no state needs is dropped."""
        insert = self._database.execute
        insert("REPLACE INTO needs VALUES (?, ?)", [name, " ".join(blobs)])
        if self._loaded.get(name) != state:
            insert("REPLACE INTO states VALUES (?, ?)", [name, pickle.dumps(state)])

    def add_probes(self, paths: Collection[str]) -> None:
        """Keeps paths at which a reader looked in vain, and at which a file may yet appear."""
        if self._database.execute("SELECT count(*) FROM probes").fetchone()[0] > _MOST_BATCHES:
            paths = {*paths, *self.probes()}
            self._database.execute("DELETE FROM probes")
        data = zlib.compress(os.fsencode("\0".join(sorted(paths))), 1)
        self._database.execute("INSERT INTO probes VALUES (?)", [data])

    def probes(self) -> set[str]:
        rows = self._database.execute("SELECT paths FROM probes")
        return {p for (data,) in rows for p in os.fsdecode(zlib.decompress(data)).split("\0")}

    @property
    def is_kept(self) -> bool:
        return self._file is not None

    @property
    def is_worth_saving(self) -> bool:
        """To search a few files again is quicker than to write the store."""
        return self.is_kept and self._news >= _WORTH_SAVING

    def save(self, searched: int) -> None:
        """`searched` is how many contents are in use, beside those of files that have changed."""
        assert self._folder and self._file
        answers = pickle.dumps({term: self._answers[term] for term in self._asked})
        with contextlib.suppress(OSError, sqlite3.Error):
            self._database.execute("REPLACE INTO blobs VALUES (?, ?)", [_ANSWERS, answers])
            _forget(
                self._database, has_stale_terms=len(self.numbers) > 2 * searched + _SPARE_CONTENTS
            )
            self._database.execute("COMMIT")
            checksum = _checksum(self._file)
            self._file.seek(_CHECKSUM.start)
            self._file.write(checksum)
            cache_files.drop_oldest(self._folder)

    def close(self) -> None:
        """The file is closed last, since closing it gives up the database's lock."""
        self._database.close()
        if self._file:
            self._file.close()


def _forget(database: sqlite3.Connection, *, has_stale_terms: bool) -> None:
    newest = "SELECT rowid FROM needs ORDER BY rowid DESC LIMIT ?"
    database.execute(f"DELETE FROM needs WHERE rowid NOT IN ({newest})", [_MOST_STATES])
    database.execute("DELETE FROM states WHERE name NOT IN (SELECT name FROM needs)")
    needed = {
        key for (keys,) in database.execute("SELECT blobs FROM needs") for key in keys.split()
    }
    needed.update([] if has_stale_terms else [_ANSWERS])
    unneeded = [row for row in database.execute("SELECT key FROM blobs") if row[0] not in needed]
    database.executemany("DELETE FROM blobs WHERE key = ?", unneeded)
    if has_stale_terms:  # One content's terms cannot be taken out, so all are searched anew.
        database.execute("INSERT INTO terms (terms) VALUES ('delete-all')")
        database.execute("DELETE FROM contents")


def _name_for(project: str) -> str:
    """No other version of bccheck shares the file."""
    code = cache_files.stamp_of(os.path.dirname(os.path.dirname(__file__)))
    return f"index-{digest(os.fsencode(f'{project} {code}'))}.sqlite"


def _folded(terms: str) -> str:
    """SQLite ignores the case of ASCII letters, and of no others."""
    return terms.lower() if terms.isascii() else terms.encode(errors="replace").lower().decode()


def _checksum(file: IO[bytes]) -> bytes:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data, memoryview(data) as view:
        crc = zlib.crc32(view[_CHECKSUM.stop :], zlib.crc32(view[: _CHECKSUM.start]))
    return crc.to_bytes(4, "big")


def _is_whole(file: IO[bytes]) -> bool:
    file.seek(_CHECKSUM.start)
    stored = file.read(4)
    return len(stored) == 4 and stored == _checksum(file)


def _connected(path: str) -> sqlite3.Connection:
    """A database in a transaction that only its commit writes. Raises sqlite3.Error."""
    database = sqlite3.connect(path, timeout=0, isolation_level=None)
    try:
        database.executescript(_START.format(marks=TERM_MARKS))
    except sqlite3.Error:
        database.close()
        raise
    return database


def _opened(path: str) -> tuple[IO[bytes] | None, sqlite3.Connection]:
    """The file, if this run may write it, and the database."""
    with contextlib.suppress(OSError, sqlite3.Error), contextlib.ExitStack() as undo:
        file = undo.enter_context(open(path, "r+b", buffering=0, opener=_creating))
        status = os.fstat(file.fileno())
        if not cache_files.is_private(status) or (status.st_size and not _is_whole(file)):
            os.unlink(path)  # Whoever still has it open writes to a file that is no more.
            file = undo.enter_context(open(path, "x+b", buffering=0, opener=_creating))
            status = os.fstat(file.fileno())
        database = undo.enter_context(contextlib.closing(_connected(path)))
        # Another run may have written the file, or put a new one there, before the lock was had.
        now = os.stat(path)
        if os.path.samestat(status, now) and now.st_mtime_ns == status.st_mtime_ns:
            undo.pop_all()
            return file, database
    return None, _copy_of(path)


def _creating(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def _copy_of(path: str) -> sqlite3.Connection:
    import tempfile

    with (
        contextlib.suppress(OSError, sqlite3.Error),
        tempfile.TemporaryDirectory() as folder,
        open(os.path.join(folder, "copy"), "w+b", buffering=0) as file,
    ):
        file.write(cache_files.read_private(path) or b"")
        if _is_whole(file):
            database = sqlite3.connect(":memory:")
            with contextlib.closing(sqlite3.connect(file.name)) as copy:
                copy.backup(database)
            return database
    return _connected(":memory:")
