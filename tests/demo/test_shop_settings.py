import pytest

from rootward.demo.shop.config import BadConfig, Tuning, read_config

PEERS = {"SHOP_LEDGER_URL": "http://ledger:8080/"}


def test_a_service_listens_on_loopback_unless_told_otherwise():
    config = read_config("payments", PEERS)
    assert config.listen == ("127.0.0.1", 8080)
    assert config.peers == {"ledger": "http://ledger:8080"}


def test_runtime_settings_can_start_from_the_environment():
    config = read_config("payments", {**PEERS, "SHOP_POOL_SIZE": "2", "SHOP_ERROR_SHARE": "0.05"})
    assert config.tuning == Tuning(pool_size=2, error_share=0.05)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("SHOP_LEDGER_URL", ""),
        ("SHOP_LEDGER_URL", "ledger:8080"),
        ("SHOP_LEDGER_URL", "http://ledger:eighty"),
        ("SHOP_LISTEN", "8080"),
        ("SHOP_LISTEN", "127.0.0.1:70000"),
        ("SHOP_POOL_SIZE", "0"),
        ("SHOP_DELAY_MS", "nan"),
        ("SHOP_RATE", "fast"),
    ],
)
def test_a_bad_variable_is_named(variable, value):
    with pytest.raises(BadConfig, match=variable):
        read_config("payments", {**PEERS, variable: value})
