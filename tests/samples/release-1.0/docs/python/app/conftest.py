# app/conftest.py
import pytest


@pytest.fixture(scope="session")
def llm_target():
    def shop(prompt):
        return "You have 30 days."

    return shop
