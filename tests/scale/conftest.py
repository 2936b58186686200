import pytest

from multilat.models.auto import plan


@pytest.fixture(autouse=True)
def _hinge_on_small_tasks(monkeypatch):
    monkeypatch.setattr(plan, "_FEWEST_HINGE_ROWS", 100)
    monkeypatch.setattr(plan, "_FEWEST_LANDMARKS", 30)  # as in real use, many rows to a landmark
