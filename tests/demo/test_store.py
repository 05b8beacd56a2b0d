"""The store's users and its read-only mode, as the service that depends on it sees them."""

import os
import re

import pytest

from rootward.demo.processes import Children
from rootward.demo.shop.store import Store
from rootward.demo.shop.web import Request, fetch

PASSWORDS = {"SHOP_ADMIN_PASSWORD": "keys", "SHOP_CART_PASSWORD": "wheels"}
INSERT = "INSERT INTO items VALUES (1, 'mug')"


def ask(store, user, password, sql):
    body = {"user": user, "password": password, "sql": sql}
    return store.answer(Request("POST", "/query", {}, body, "127.0.0.1"))


@pytest.mark.parametrize(("user", "password"), [("cart", "keys"), ("cart", None), ("nobody", "")])
def test_only_a_users_own_password_is_accepted(tmp_path, user, password):
    status, answer = ask(Store(tmp_path, PASSWORDS), user, password, INSERT)
    assert (status, answer["error"]) == (
        401,
        f'FATAL:  password authentication failed for user "{user}"',
    )


def test_a_barred_role_stays_barred_through_a_restart_until_the_admin_lets_it_in(tmp_path):
    store = Store(tmp_path, PASSWORDS)
    assert ask(store, "cart", "wheels", "ALTER ROLE admin NOLOGIN")[0] == 403
    ask(store, "admin", "keys", "ALTER ROLE cart NOLOGIN")

    store = Store(tmp_path, PASSWORDS)
    assert "not permitted to log in" in ask(store, "cart", "wheels", INSERT)[1]["error"]
    ask(store, "admin", "keys", "ALTER ROLE cart LOGIN")
    assert ask(store, "cart", "wheels", INSERT)[0] == 200


def test_a_read_only_store_still_answers_questions(tmp_path):
    ask(Store(tmp_path, PASSWORDS), "cart", "wheels", INSERT)
    store = Store(tmp_path, {**PASSWORDS, "SHOP_READ_ONLY": "on"})
    assert "read-only transaction" in ask(store, "cart", "wheels", INSERT)[1]["error"]
    assert ask(store, "cart", "wheels", "SELECT sku FROM items") == (200, {"rows": [("mug",)]})


def test_cart_keeps_its_items_in_the_store_and_passes_its_refusals_on(tmp_path):
    children = Children(tmp_path, os.environ)

    def start(label, name, **variables):
        own = {"SHOP_LISTEN": "127.0.0.1:0", "OTEL_SDK_DISABLED": "true", **variables}
        children.start(label, ["-m", "rootward.demo.shop", name], own)
        url = children.wait_until_ready(
            label, lambda: re.search(r"listening on (\S+)\n", children.output(label)), 30
        )
        return url[1]

    def add(cart):
        return fetch("POST", f"{cart}/items", {"user": 1, "sku": "mug"}, timeout_s=20)

    try:
        store = start("store", "store", **PASSWORDS)
        right = add(start("right", "cart", SHOP_STORE_URL=store, SHOP_STORE_PASSWORD="wheels"))
        wrong = add(start("wrong", "cart", SHOP_STORE_URL=store, SHOP_STORE_PASSWORD="skids"))
    finally:
        children.stop()
    assert right == (200, {"count": 1})
    assert wrong[0] == 500
    assert 'password authentication failed for user "cart"' in children.output("wrong")
    assert "skids" not in children.output("wrong") + children.output("store")
