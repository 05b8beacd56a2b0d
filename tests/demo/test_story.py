import pytest

from tests.support.commands import rootward


@pytest.mark.calm
def test_the_demo_names_and_repairs_the_service_that_it_broke():
    done = rootward("demo")
    assert "1. shop/ledger  code.slow" in done.stdout
    assert '/admin/config {"delay_ms": 0}' in done.stdout
    assert "The gate's verdict: committed" in done.stdout
