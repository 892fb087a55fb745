"""What a result says of its participants, without their IDs: reports are made to be shared."""

import re
from collections.abc import Iterator

from ..errors import count
from .result import Result

# Results in formats 1 and 2 have IDs in these two reasons.
_EXCLUDED = re.compile(r"(?<=^from excluded participants) \(.*\)$", re.DOTALL)
_DROPPED = re.compile(r"(?<=^from ).*,(?= who had )", re.DOTALL)


def exclusions(result: Result) -> dict[str, int]:
    """Return the number of trials left out, by reason."""
    dropped = count(result.study["dropped_participants"], "participant")
    return {
        _DROPPED.sub(dropped, _EXCLUDED.sub("", reason)): number
        for reason, number in result.exclusions.items()
    }


def selections(result: Result) -> Iterator[str]:
    """Yield each selected column with its values, or with their number if they name people."""
    personal = result.study.get("personal_columns", ["participant"])
    for column, values in result.study["selection"].items():
        if column in personal:
            yield f"{count(len(values), 'chosen value')} of {column}"
        else:
            yield f"{column} {' or '.join(values)}"
