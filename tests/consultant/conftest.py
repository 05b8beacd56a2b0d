from tests.llm.conftest import endpoint  # noqa: F401
