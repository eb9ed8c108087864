"""The dates that `plenary update` has not fetched yet, stored in `runs.stage_inputs` between runs."""

import datetime
import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

# The reason why each date is pending.
PendingDates = dict[datetime.date, str]

STAGE_INPUTS_KEY = "days_due"
# The next three strings are stored and compared, so they must not change.
NO_TEXT_REASON = "The Parliament has published no text of this sitting."
# The prefix of the reason for a date that was never requested.
NOT_REQUESTED_PREFIX = "Not asked for:"
# The prefix of the reason for a date that was fetched except for single speeches or agenda items.
INCOMPLETE_PREFIX = "Fetched, except for"


def from_stage_inputs(stage_inputs: Mapping[str, str]) -> PendingDates:
    """Deserialize the pending dates in `stage_inputs`."""
    stored = json.loads(stage_inputs.get(STAGE_INPUTS_KEY, "{}"))
    return {datetime.date.fromisoformat(date): reason for reason, dates in stored.items() for date in dates}


def to_json(reasons_by_date: PendingDates) -> str:
    """Serialize `reasons_by_date` for `STAGE_INPUTS_KEY`."""
    return json.dumps(_group_by_reason(reasons_by_date), default=str)


def summarize_by_reason(reasons_by_date: PendingDates) -> list[dict[str, Any]]:
    """Return one row per reason in `reasons_by_date`, with its first date, last date and date count."""
    return [
        {"first": dates[0], "last": dates[-1], "days": len(dates), "reason": reason}
        for reason, dates in _group_by_reason(reasons_by_date).items()
    ]


def _group_by_reason(reasons_by_date: PendingDates) -> dict[str, list[datetime.date]]:
    dates_by_reason = defaultdict(list)
    for date, reason in sorted(reasons_by_date.items()):
        dates_by_reason[reason].append(date)
    return dates_by_reason
