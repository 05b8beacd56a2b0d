from tests.support.commands import rootward


def test_the_demo_names_the_service_that_it_broke():
    done = rootward("demo")
    assert "1. shop/ledger  code.slow" in done.stdout
