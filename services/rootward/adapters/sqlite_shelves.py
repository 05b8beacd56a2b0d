"""The shelves as one SQLite table."""

from rootward.adapters.sqlite import Database
from rootward.adapters.store import MAX_LIMIT
from rootward.adapters.store_shelves import Entry, Order, Query, Shelf

_COLUMNS = ", ".join(Entry._fields)
_ROWS_AT_ONCE = 2000  # a deletion then lets go of the write lock


class SqliteShelves:
    """Implements Shelves."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, entry: Entry) -> None:
        known = "SELECT 1 FROM entries WHERE shelf = ? AND id = ? AND revision >= ?"
        with self._database.writing() as db:
            if not db.execute(known, [entry.shelf, entry.id, entry.revision]).fetchone():
                db.execute(f"REPLACE INTO entries ({_COLUMNS}) VALUES {_marks(len(entry))}", entry)

    def get(self, shelf: Shelf, id: str) -> Entry | None:
        select = f"SELECT {_COLUMNS} FROM entries WHERE shelf = ? AND id = ?"
        with self._database.reading() as db:
            row = db.execute(select, [shelf, id]).fetchone()
        return Entry._make(row) if row else None

    def find(
        self,
        query: Query,
        order: Order,
        limit: int = MAX_LIMIT,
        after: tuple[int, str] | None = None,
    ) -> list[Entry]:
        where, values = _where(query)
        if after:
            where += " AND (first_ns, id) < (?, ?)"
            values += after
        by = ", ".join(map(" ".join, order.value))
        select = f"SELECT {_COLUMNS} FROM entries {where} ORDER BY {by} LIMIT ?"
        with self._database.reading() as db:
            return list(map(Entry._make, db.execute(select, [*values, limit])))

    def owners(self, query: Query) -> set[str]:
        where, values = _where(query)
        with self._database.reading() as db:
            return {owner for (owner,) in db.execute(f"SELECT owner FROM entries {where}", values)}

    def delete(self, query: Query) -> None:
        while self.delete_oldest(query, _ROWS_AT_ONCE) == _ROWS_AT_ONCE:
            pass

    def delete_oldest(self, query: Query, limit: int) -> int:
        """Returns how many there were."""
        where, values = _where(query)
        oldest = f"SELECT rowid FROM entries {where} ORDER BY received_ns, rowid LIMIT ?"
        with self._database.writing() as db:
            deleted = db.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})", [*values, limit])
            return deleted.rowcount


def _marks(count: int) -> str:
    return f"({', '.join('?' * count)})"


def _where(query: Query) -> tuple[str, list[object]]:
    """Only the names of columns enter the text, and those come from the code."""
    conditions, values = ["shelf = ?"], list[object]([query.shelf])
    for column, wanted in query.one_of.items():
        conditions.append(f"{column} IN {_marks(len(wanted))}")
        values += wanted
    for comparison, bounds in ((">=", query.at_least), ("<", query.below)):
        conditions += (f"{column} {comparison} ?" for column in bounds)
        values += bounds.values()
    return f"WHERE {' AND '.join(conditions)}", values
