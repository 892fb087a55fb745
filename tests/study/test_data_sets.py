import numpy as np
import pandas as pd
import pytest

import humanrt
from humanrt.study.sets import STARTER


@pytest.mark.usefixtures("mirror")
def test_delorme2004_has_its_known_counts_and_ceiling():
    study = humanrt.load_study("delorme2004")
    trials, images = study.trials, study.stimuli.table.index
    assert (trials["participant"].nunique(), len(trials), len(images)) == (14, 6999, 500)
    assert (study.stimuli.background, study.stimuli.shareable, study.simulated) == (
        (0, 0, 0),
        False,
        False,
    )
    result = humanrt.score({"any": pd.Series(np.arange(500), images)}, study)
    assert (result.study["trials_used"], result.study["images"]) == (3234, 249)
    assert result.ceiling == pytest.approx((0.368, 0.509), abs=0.0005)
    assert sum(result.exclusions.values()) == 6999 - 3234
    assert result.controls.loc["label only", "note"].startswith("does not apply")


def test_the_starter_set_is_balanced_small_and_free_of_copies():
    stimuli = humanrt.load_stimuli("starter")
    test = stimuli.table.query("role == 'test'")
    assert test.value_counts(["label", "kind"]).to_dict() == {
        ("animate", "animal"): 48,
        ("inanimate", "made"): 24,
        ("inanimate", "natural"): 24,
    }
    assert len(stimuli.table) > 2 * len(test)
    assert stimuli.fingerprints().is_unique
    assert sorted(path.name for path in (STARTER / "images").iterdir()) == list(stimuli.table.index)
    assert sum(path.stat().st_size for path in STARTER.rglob("*")) < 5e6
    for name in stimuli.table.index:
        image = stimuli.load(name)
        assert (image.size, image.getpixel((0, 0))) == ((250, 250), (128, 128, 128))
