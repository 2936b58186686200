import pytest

from tests.examples import ESTIMATORS


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return request.param()
