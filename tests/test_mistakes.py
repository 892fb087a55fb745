"""Honest mistakes stop with their cause, or give the right number. Participants are simulated."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib import pyplot, rc_context
from scipy.special import expit
from torch import nn
from torchvision import transforms

import humanrt
from humanrt import Evidence, InputError, Study, load_study, read_out, score
from tests.helpers import Apply, SmallRecurrent, network, scored_study, small_cnn, to_tensor


@pytest.mark.parametrize("n_swapped", [1, 3, 6])
def test_people_with_swapped_keys_are_never_scored_on_their_slips(n_swapped):
    study, models = scored_study(images=60)
    swapped = [f"p{n}" for n in range(n_swapped)]
    slip = study.trials.groupby("participant").cumcount() < 6
    wrong = study.trials["participant"].isin(swapped)
    study = Study(study.trials.assign(correct=slip == wrong), study.stimuli)
    with pytest.raises(InputError, match=f"below chance: {', '.join(swapped)}\\."):
        score(models, study)
    if n_swapped < 6:
        rest = score(models, study.exclude(participants=swapped))
        assert len(rest.participants) == 6 - n_swapped
        assert humanrt.check(study).ceiling["lower"].iloc[0] == pytest.approx(rest.ceiling.lower)


def test_a_condition_in_which_people_are_mostly_wrong_can_be_scored():
    study, models = scored_study(images=60)
    illusion = study.trials.assign(correct=study.trials.groupby("participant").cumcount() < 6)
    trials = pd.concat([study.trials.assign(condition="plain"), illusion.assign(condition="trick")])
    assert score(models, Study(trials).select(condition="trick")).study["trials_used"] == 36


@pytest.mark.parametrize(
    ("column", "practice", "real"), [("phase", "practice", "main"), ("practice", True, False)]
)
def test_practice_is_not_scored_unasked_in_a_table_with_our_own_columns(
    folder, column, practice, real
):
    rt = {"m": pd.Series(np.arange(20.0), load_study(folder).stimuli.table.index)}
    expected = score(rt, folder)
    for path in (folder / "trials").iterdir():
        trials = pd.read_csv(path)
        parts = [trials[:4].assign(rt=2.0, **{column: practice}), trials.assign(**{column: real})]
        pd.concat(parts).to_csv(path, index=False)
    with pytest.raises(InputError, match="16 trials seem to be practice") as refused:
        score(rt, folder)
    assert score(rt, load_study(folder).select(**{column: real})).ceiling == expected.ceiling
    (folder / "study.toml").write_text(re.search("where = {.*?}", str(refused.value))[0])
    assert score(rt, folder).ceiling == expected.ceiling
    (folder / "study.toml").write_text("where = {}")
    assert score(rt, folder).study["trials_used"] == 96


def test_selecting_one_label_of_many_makes_nobody_below_chance():
    study, models = scored_study(images=200)
    table = study.stimuli.table.assign(label=[f"kind {n % 20}" for n in range(200)])
    right = study.trials.groupby("participant").cumcount() % 20 < 4  # four times chance
    hard = Study(study.trials.assign(correct=right), table).select(label="kind 0")
    assert len(score(models, hard).participants) == 6


def test_other_columns_may_hold_anything():
    study, models = scored_study()
    others = {"path": [[1, 2]] * 144, "day": pd.Timestamp(0), "note": [None, "a"] * 72}
    assert score(models, Study(study.trials.assign(**others))).study["trials_used"] == 144


def test_one_participant_in_another_unit_is_named():
    study, models = scored_study()
    study.trials.loc[study.trials["participant"] == "p3", "rt"] *= 1000
    with pytest.raises(InputError, match=r"median RT of p3 .* another unit"):
        score(models, study)


def test_a_ceiling_of_nothing_is_said_to_show_nothing():
    study, models = scored_study(images=60)
    assert "hardly agree" not in repr(score(models, study))
    study.trials["rt"] = np.random.default_rng(0).permutation(study.trials["rt"])
    assert "hardly agree" in repr(score(models, study))


@pytest.mark.parametrize(
    "name", ["study.toml.txt", "study.tml", "trials/study.toml", "images/study.toml"]
)
def test_settings_under_a_wrong_name_are_not_ignored(folder, name):
    (folder / name).write_text('exclude.participants = "p1"')
    with pytest.raises(InputError, match="would not be read"):
        load_study(folder)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('[responses]\nf = "cat"\nno_go = "van"', r"no_go under \[responses\]"),
        ('[responses]\nf = "cat"\nwhere = { a = 1 }', r"where under \[responses\]"),
        ("[exclude]\nbackground = 0", r"background under \[exclude\]"),
        ('[protocol]\nbackground = 0\nexclude = ["p1"]', r"exclude under \[protocol\]"),
        ('[responses]\nf = "cat"\nj = "cat"', "all mean cat"),
    ],
)
def test_a_setting_in_the_wrong_table_is_named(folder, settings, message):
    (folder / "study.toml").write_text(settings)
    with pytest.raises(InputError, match=message):
        load_study(folder)


def test_where_drops_nobody_for_their_letter_case(tmp_path):
    rows = "subject,image,rt,acc,phase\na,1.png,.5,correct,main\nb,1.png,.6,Incorrect,Main\n"
    (file := tmp_path / "all.csv").write_text(rows)
    with pytest.raises(InputError, match="spells phase as 'Main'"):
        humanrt.read_trials(file, where={"phase": "main"})
    trials = humanrt.read_trials(file, where={"phase": ["main", "Main"]})
    assert trials["correct"].tolist() == [True, False]


def test_check_lists_a_label_that_nobody_saw(folder):
    shutil.copy(folder / "images/000.png", folder / "images/spare.png")
    with (folder / "stimuli.csv").open("a") as file:
        file.write("spare.png,examples\n")
    assert "cat (10 of 10), examples (0 of 1)" in repr(humanrt.check(folder))


@pytest.mark.parametrize(
    ("first", "message"),
    [
        (transforms.CenterCrop(14), "crops"),
        (transforms.RandomHorizontalFlip(), "random"),
        (transforms.RandomGrayscale(0.1), "random"),
    ],
)
def test_a_transform_that_crops_or_is_random_is_refused(folder, first, message):
    model = humanrt.load_model(small_cnn(), transform=transforms.Compose([first, to_tensor]))
    for seed in range(8):
        torch.manual_seed(seed)
        with pytest.raises(InputError, match=message):
            read_out(model, folder)


def test_a_crop_that_cuts_nothing_off_is_fine(folder):
    steps = [transforms.Resize(8), transforms.CenterCrop(8), to_tensor]
    model = humanrt.load_model(small_cnn(), transform=transforms.Compose(steps))
    assert read_out(model, folder).logits.shape == (1, 20, 2)


def test_a_wrapped_recurrent_module_is_never_read_as_feedforward(folder):
    result = humanrt.compare({"mine": network(nn.DataParallel(SmallRecurrent()))}, folder)
    assert "mine was read out at 3 recurrent steps" in repr(result)
    with pytest.raises(InputError, match="its part 0 does"):
        network(nn.Sequential(SmallRecurrent()))


@pytest.mark.parametrize(
    "pack",
    [
        lambda state: {"model_state_dict": state, "optimizer": {"state": {}}, "epoch": 3},
        lambda state: {"net": state},
        lambda state: {"state_dict": {f"model.{name}": each for name, each in state.items()}},
    ],
)
def test_the_usual_checkpoints_load(tmp_path, pack):
    trained = small_cnn()
    nn.init.ones_(trained[0].weight)
    torch.save(pack(trained.state_dict()), file := tmp_path / "checkpoint.pt")
    torch.testing.assert_close(
        network(small_cnn(), weights=file).module.state_dict(), trained.state_dict()
    )


def test_a_failure_names_the_users_line_and_the_input(folder):
    broken = network(Apply(lambda x: x @ torch.ones(5, 5)))
    with pytest.raises(InputError, match=r"line \d+ of test_mistakes.py.*\[2, 3, 16, 16\]"):
        humanrt.compare(broken, folder)


def test_a_stop_or_labels_indexed_by_image_are_joined_by_name():
    stop, labels = pd.Series({"b": 2, "a": 1}), pd.Series({"b": "van", "a": "cat"})
    evidence = Evidence(np.zeros((1, 2, 3)), ["a", "b"], stop=stop, labels=labels)
    assert (evidence.stop.tolist(), evidence.labels) == ([[1, 2]], ("cat", "van"))
    by_seed = pd.DataFrame({"b": [2, 4], "a": [1, 3]})
    assert Evidence(evidence.logits, "ab", stop=by_seed).stop.tolist() == [[1, 2], [3, 4]]


def test_probabilities_and_reversed_classes_are_not_taken_for_logits(folder):
    study, models = scored_study()
    images, labels = models["a"].images, models["a"].labels
    logits = np.abs(models["a"].logits) * (2 * models["a"].targets - 1)[:, None]
    for wrong, message in (
        (expit(logits), "probabilities"),
        (expit(np.stack([-logits, logits], axis=-1)), "probabilities"),
        (-logits, "in another order"),
    ):
        with pytest.raises(InputError, match=message):
            score({"m": Evidence(wrong, images, labels=labels)}, study)
    softmax = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Softmax(1))
    with pytest.raises(InputError, match="probabilities"):
        read_out(network(softmax, classes=["cat", "frog", "van"]), folder)


def test_a_series_of_tensors_scores_as_its_numbers():
    study, _ = scored_study()
    rt = pd.Series(np.arange(24.0), study.stimuli.table.index)
    scores = score({"numbers": rt, "tensors": rt.astype(object).map(torch.tensor)}, study).scores
    assert scores["r"].nunique() == 1


def test_a_plot_fits_one_column_of_a_journal_in_the_users_own_font():
    result = score(*scored_study()[::-1])
    with rc_context({"font.family": "serif", "font.size": 7}):
        figure, ax = pyplot.subplots(figsize=(3.3, 2.4), layout="constrained")
        result.plot(ax=ax)
        figure.draw_without_rendering()
    pyplot.close(figure)
    key = ax.get_legend()
    assert ax.get_position().width > 0.5
    assert 0 <= key.get_window_extent().x0 < key.get_window_extent().x1 <= figure.bbox.x1
    assert key.get_texts()[0].get_fontfamily() == ["serif"]
    with pytest.raises(InputError, match="one matplotlib Axes, not Figure"):
        result.plot(figure)
