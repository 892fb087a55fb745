import pytest

from tests.training.made_up import TINY, write_classes


@pytest.fixture
def classes(tmp_path):
    return write_classes(tmp_path / "shapes")


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    """A folder of images, and the weights of three tiny networks trained on it."""
    import humanrt

    folder = tmp_path_factory.mktemp("trained")
    data, settings = write_classes(folder / "shapes", each=40), TINY | {"epochs": 4}
    steps = {"bl": {"steps": 4}, "b-u": {"steps": 3}, "b-d": {}}
    return data, {
        name: humanrt.train(name, data, folder / name, **settings | more).weights
        for name, more in steps.items()
    }
