"""The tables of each service that has any."""

from .config import PRICES

SCHEMAS = {
    "cart": "CREATE TABLE items (user INTEGER, sku TEXT, PRIMARY KEY (user, sku));",
    "inventory": "CREATE TABLE stock (sku TEXT PRIMARY KEY, units INTEGER);"
    + "".join(f"INSERT INTO stock VALUES ('{sku}', 500);" for sku in PRICES),
    "payments": "CREATE TABLE payments"
    " (id INTEGER PRIMARY KEY, user INTEGER, cents INTEGER, booked INTEGER DEFAULT 0);",
    "ledger": "CREATE TABLE entries (payment INTEGER, cents INTEGER);",
}
