"""Correctness from the response and the image's label, for files that do not record it."""

from collections.abc import Mapping

import pandas as pd

from ..errors import InputError, closest, some
from .settings import StudySettings
from .tables import as_text, is_missing, map_text, refuse_rows
from .trialfiles import TrialFile
from .trialfiles.columns import HOW_TO_NAME


def check_responses(settings: StudySettings, labels: list[str], participants: set[str]) -> None:
    maps = [settings.responses, *settings.participant_responses.values()]
    meant = [label for each in maps for label in each.values()]
    for label in [*meant, *filter(None, [settings.no_go])]:
        if label not in labels:
            raise InputError(
                f"study.toml names the label {label}, but the images' labels are "
                f"{some(labels, 20) or 'not given'}.{closest(label, labels)}"
            )
    for each in maps:
        if len(each) > 1 and len(set(each.values())) == 1 and not settings.no_go:
            raise InputError(
                f"In study.toml, {some(each)} all mean {some(set(each.values()))}. Give each "
                "response its own label or, for go/no-go, say no_go."
            )
    for name in settings.participant_responses.keys() - participants:
        raise InputError(
            f"study.toml has responses for {name}, who has no trials.{closest(name, participants)}"
        )


def mark_correct(
    file: TrialFile, labels: pd.Series, all_labels: list[str], settings: StudySettings
) -> pd.Series:
    """Return whether each trial's response means its label.

    A file's own correctness stands, except for participants with responses of their own.
    """
    trials = file.trials
    correct = trials.get("correct", pd.Series(False, trials.index)).copy()
    groups = [
        (rows, responses)
        for name, responses in settings.participant_responses.items()
        if (rows := trials["participant"] == name).any()
    ]
    if "correct" not in trials:
        others = ~trials["participant"].isin(list(settings.participant_responses))
        groups.append((others, settings.responses))
    for rows, responses in groups:
        answers = _answers(file, trials[rows], responses, all_labels, settings.no_go)
        correct[rows] = answers == labels[rows]
    return correct


def _answers(
    file: TrialFile,
    trials: pd.DataFrame,
    responses: Mapping[str, str],
    labels: list[str],
    no_go: str | None,
) -> pd.Series:
    responded = trials["rt"].notna()
    go = [label for label in labels if label != no_go]
    if no_go and len(go) == 1 and not responses:
        answers = pd.Series(go[0], trials.index, object)
    elif "response" not in trials:
        raise InputError(
            f"No column of {file.path} is known to hold correctness or the response. It has "
            f'{some(trials.columns[3:], 40)}. Say correct = "..." or response = "...", '
            f"{HOW_TO_NAME}."
        )
    else:
        meanings = {_plain(label): label for label in labels}
        meanings |= {_plain(response): label for response, label in responses.items()}
        given = as_text(trials["response"]).rename(" or ".join(file.columns.get("response", [])))
        answers = map_text(given, lambda response: meanings.get(_plain(response), ""))
        unmapped = responded & (answers == "")
        example = next(iter(given[unmapped & ~is_missing(given)]), "f")
        refuse_rows(
            given,
            unmapped,
            str(file.path),
            "a label, or listed in study.toml",
            f" Under [responses], or a participant's own table, give each response its label: "
            f'"{example}" = "{labels[0]}".',
        )
    return answers.where(responded, no_go or "")


def _plain(response: str) -> str:
    return response.casefold().removesuffix(".0")  # a spreadsheet turns the key 1 into 1.0
