"""A small database server with users and passwords. Its errors read as PostgreSQL's do.

Like most databases it sends no telemetry: it only logs its errors, to standard error.
"""

import hmac
import re
import sys
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from .database import SqlError, open_file
from .schemas import SCHEMAS
from .web import Reply, Request

_ADMIN = "admin"
_ALTER_ROLE = re.compile(r"ALTER ROLE (\w+) (LOGIN|NOLOGIN)")


class Store:
    def __init__(self, folder: Path, environ: Mapping[str, str]) -> None:
        self._passwords = {
            found[1].lower(): password
            for name, password in environ.items()
            if (found := re.fullmatch(r"SHOP_(\w+)_PASSWORD", name))
        }
        self._read_only = environ.get("SHOP_READ_ONLY") == "on"
        self._lock = threading.Lock()
        self._file = open_file(Path(environ.get("SHOP_DATA", folder)) / "store.db")
        if not self._file.execute("SELECT 1 FROM sqlite_master").fetchone():
            self._file.executescript(SCHEMAS["cart"] + "CREATE TABLE barred (role TEXT UNIQUE);")

    def answer(self, request: Request) -> Reply:
        if (request.method, request.path) != ("POST", "/query"):
            return 404, {"error": "no such route", "routes": ["POST /query"]}
        user, password, sql = (request.body.get(key) for key in ("user", "password", "sql"))
        parameters = request.body.get("parameters", [])
        if not (isinstance(user, str) and isinstance(sql, str) and isinstance(parameters, list)):
            return 400, {"error": "user and sql must be text, and parameters a list"}
        with self._lock:
            if refusal := self._refusal(user, password):
                return _logged(401, f"FATAL:  {refusal}")
            try:
                return self._execute(user, sql, parameters)
            except (SqlError, OverflowError, ValueError) as error:
                return _logged(400, f"ERROR:  {error}")

    def _refusal(self, user: str, password: object) -> str | None:
        right = self._passwords.get(user)
        if not right or not hmac.compare_digest(ascii(password), ascii(right)):
            return f'password authentication failed for user "{user}"'
        if self._file.execute("SELECT 1 FROM barred WHERE role = ?", [user]).fetchone():
            return f'role "{user}" is not permitted to log in'
        return None

    def _execute(self, user: str, sql: str, parameters: list[object]) -> Reply:
        if altered := _ALTER_ROLE.fullmatch(sql):
            if user != _ADMIN:
                return _logged(403, "ERROR:  permission denied to alter role")
            parameters = [altered[1]]
            sql = {
                "LOGIN": "DELETE FROM barred WHERE role = ?",
                "NOLOGIN": "INSERT OR IGNORE INTO barred VALUES (?)",
            }[altered[2]]
        verb = sql.partition(" ")[0].upper()
        if self._read_only and verb != "SELECT":
            return _logged(403, f"ERROR:  cannot execute {verb} in a read-only transaction")
        return 200, {"rows": self._file.execute(sql, parameters).fetchall()}


def _logged(status: int, error: str) -> Reply:
    now = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
    sys.stderr.write(f"{now} UTC [1] {error}\n")
    return status, {"error": error}
