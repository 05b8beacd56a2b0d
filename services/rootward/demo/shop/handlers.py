"""The shop's business. Any replica can serve any request, so scaling and restarts fail nothing."""

import hmac
import random
import time

from .config import HOMES, PRICES
from .service import BadRequest, Handler, Refused, Service
from .telemetry import log
from .web import Json

_CARD_NETWORK_S = (0.25, 0.35)


def show_products(service: Service, body: Json) -> Json:
    page = service.call("catalog", "GET /products")
    log.info("rendered %d products", len(page["products"]))
    return page


def submit_item(service: Service, body: Json) -> Json:
    cart = service.call("cart", "POST /items", _choice(body))
    log.info("rendered cart of %d items", cart["count"])
    return cart


def submit_order(service: Service, body: Json) -> Json:
    order = service.call("checkout", "POST /orders", _choice(body))
    log.info("rendered receipt for payment %d", order["payment"])
    return order


def sign_in(service: Service, body: Json) -> Json:
    """For the shop's staff. With no password set, nobody gets in."""
    right = service.config.staff_password
    if not right or not hmac.compare_digest(ascii(body.get("password")), ascii(right)):
        raise Refused("invalid password for user staff")
    log.info("signed in user staff")
    return {"user": "staff"}


def list_products(service: Service, body: Json) -> Json:
    stock = service.call("inventory", "GET /stock")
    log.info("listed %d products", len(PRICES))
    return {"products": [{"sku": sku, "cents": PRICES[sku], "left": stock[sku]} for sku in PRICES]}


def quote(service: Service, body: Json) -> Json:
    cents = sum(PRICES[sku] for sku in _skus(body))
    log.info("quoted %d cents", cents)
    return {"cents": cents}


def add_item(service: Service, body: Json) -> Json:
    user, sku = _whole(body, "user"), _sku(body.get("sku"))
    with service.database() as db:
        db.query("items", "INSERT INTO items VALUES (?, ?) ON CONFLICT DO NOTHING", user, sku)
        [(count,)] = db.query("items", "SELECT count(*) FROM items WHERE user = ?", user)
    log.info("cart of user %d holds %d items", user, count)
    return {"count": count}


def take_items(service: Service, body: Json) -> Json:
    user = _whole(body, "user")
    with service.database() as db:
        rows = db.query("items", "SELECT sku FROM items WHERE user = ?", user)
        db.query("items", "DELETE FROM items WHERE user = ?", user)
    log.info("emptied cart of user %d", user)
    return {"skus": [sku for (sku,) in rows]}


def place_order(service: Service, body: Json) -> Json:
    """Buys the chosen product and whatever is in the cart."""
    user, sku = _whole(body, "user"), _sku(body.get("sku"))
    if (country := HOMES[user % len(HOMES)]) not in service.config.countries:
        raise LookupError(f"no delivery route to {country}")
    goods = {"skus": [sku, *service.call("cart", "POST /take", {"user": user})["skus"]]}
    cents = service.call("catalog", "POST /quotes", goods)["cents"]
    service.call("inventory", "POST /reservations", goods)
    charged = service.call("payments", "POST /charges", {"user": user, "cents": cents})
    log.info("placed order of %d cents for user %d", cents, user)
    return {**goods, "cents": cents, "payment": charged["payment"]}


def read_stock(service: Service, body: Json) -> Json:
    with service.database() as db:
        rows = db.query("stock", "SELECT sku, units FROM stock")
    log.info("read stock of %d products", len(rows))
    return dict(rows)


def reserve(service: Service, body: Json) -> Json:
    skus = _skus(body)
    # The last unit sold brings a new delivery, so that the shop can run for ever.
    sql = (
        "UPDATE stock SET units = CASE WHEN units > 1 THEN units - 1 ELSE 500 END "
        f"WHERE sku IN ({', '.join('?' * len(skus))})"
    )
    with service.database() as db:
        db.query("stock", sql, *skus)
    log.info("reserved %d items", len(skus))
    return {"reserved": len(skus)}


def charge(service: Service, body: Json) -> Json:
    """Holds its connection while it waits for others, which is why its pool must be large."""
    user, cents = _whole(body, "user"), _whole(body, "cents")
    with service.database() as db:
        db.query("payments", "INSERT INTO payments (user, cents) VALUES (?, ?)", user, cents)
        [(payment,)] = db.query("payments", "SELECT last_insert_rowid()")
        time.sleep(random.uniform(*_CARD_NETWORK_S))  # Stands in for the card network.
        service.call("ledger", "POST /entries", {"payment": payment, "cents": cents})
        db.query("payments", "UPDATE payments SET booked = 1 WHERE id = ?", payment)
    log.info("charged %d cents as payment %d", cents, payment)
    return {"payment": payment}


def book(service: Service, body: Json) -> Json:
    payment, cents = _whole(body, "payment"), _whole(body, "cents")
    with service.database() as db:
        db.query("entries", "INSERT INTO entries VALUES (?, ?)", payment, cents)
    log.info("booked payment %d", payment)
    return {"booked": payment}


def _choice(body: Json) -> Json:
    return {"user": _whole(body, "user"), "sku": _sku(body.get("sku"))}


def _whole(body: Json, key: str) -> int:
    value = body.get(key)
    if type(value) is not int or not 0 <= value < 2**53:
        raise BadRequest(f"{key} must be a whole number, 0 or more")
    return value


def _sku(value: object) -> str:
    if not isinstance(value, str) or value not in PRICES:
        raise BadRequest(f"sku must be one of {', '.join(PRICES)}")
    return value


def _skus(body: Json) -> list[str]:
    values = body.get("skus")
    if not isinstance(values, list):
        raise BadRequest("skus must be a list")
    return [_sku(value) for value in values]


ROUTES: dict[str, dict[str, Handler]] = {
    "frontend": {
        "GET /products": show_products,
        "POST /cart": submit_item,
        "POST /checkout": submit_order,
        "POST /login": sign_in,
    },
    "catalog": {"GET /products": list_products, "POST /quotes": quote},
    "cart": {"POST /items": add_item, "POST /take": take_items},
    "checkout": {"POST /orders": place_order},
    "inventory": {"GET /stock": read_stock, "POST /reservations": reserve},
    "payments": {"POST /charges": charge},
    "ledger": {"POST /entries": book},
}
