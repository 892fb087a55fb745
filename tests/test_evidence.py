import json

import numpy as np
import pytest

from humanrt import Evidence

LOGITS, IMAGES = np.arange(12.0).reshape(2, 3, 2), ["007", "é.png", "c"]


def test_evidence_comes_back_whole(tmp_path):
    made = Evidence(
        LOGITS,
        IMAGES,
        labels=["b", "a", "b"],
        classes=["b", "a"],
        stop=[1, 2, 3],
        pooled=-LOGITS,
        info={"k": [1]},
    )
    made.save(tmp_path / "evidence")
    np.testing.assert_equal(vars(Evidence.load(tmp_path / "evidence")), vars(made))
    assert [path.name for path in tmp_path.iterdir()] == ["evidence"]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["van", "cat", "van"], None),
        ([1, 0, 1], ["cat", "van"]),
        ([True, False, True], ["cat", "van"]),
        ([True, False, True], None),
        ([10, 9, 10], None),
        ([0, 1, 0], [1, 0]),
    ],
)
def test_labels_may_be_names_or_indices(labels, classes):
    assert Evidence(LOGITS, IMAGES, labels=labels, classes=classes).targets.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"logits": LOGITS[0]}, r"logits\[None\]"),
        ({"logits": LOGITS * np.nan}, "NaN"),
        ({"images": ["a", "b"]}, "3 images, but 2 names"),
        ({"images": ["a", "b", "a"]}, "a 2 times"),
        ({"labels": ["a", "a", "a"]}, "for 2 classes"),
        ({"labels": ["a", "b"]}, "each of the 3 images"),
        ({"labels": ["a", "b", "c"], "classes": ["a", "b"]}, r"holds \['c'\]"),
        ({"stop": [1, 2]}, "stop must have shape"),
        ({"pooled": LOGITS[:, :2]}, "pooled must match"),
    ],
)
def test_bad_evidence_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Evidence(**{"logits": LOGITS, "images": IMAGES} | change)


def test_a_cut_or_newer_file_is_named(tmp_path):
    path = tmp_path / "evidence.npz"
    Evidence(LOGITS, IMAGES).save(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="damaged"):
        Evidence.load(path)
    np.savez(path, header=json.dumps({"format": 3}))
    with pytest.raises(ValueError, match="newer humanrt"):
        Evidence.load(path)
