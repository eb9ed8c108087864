"""Derive the CELEX number of a legal act, such as 32006L0123, from its id, such as "directive:2006/123"."""

import re

_ACT_ID_PATTERN = re.compile(r"(regulation|directive|decision):(\d{1,4})/(\d{1,4})")
_DESCRIPTOR_BY_ACT_TYPE = {"regulation": "R", "directive": "L", "decision": "D"}
# The Official Journal wrote years with two digits until about 1999. Since 2015, the year comes first in all acts.
_SHORT_YEARS, _LONG_YEARS, _UNIFIED_YEARS = range(52, 100), range(1999, 2015), range(2015, 2051)
# Framework decisions, which the Treaty of Lisbon abolished, share their ids with decisions but have the descriptor F.
_FRAMEWORK_DECISIONS = frozenset(
    """2000/383 2001/220 2001/413 2001/500 2001/888 2002/465 2002/475 2002/584 2002/629 2002/946 2003/80 2003/568
    2003/577 2004/68 2004/757 2005/212 2005/214 2005/222 2005/667 2006/783 2006/960 2008/675 2008/841 2008/909 2008/913
    2008/919 2008/947 2008/977 2008/978 2009/299 2009/315 2009/829 2009/905 2009/948""".split()
)


def compute_celex_number(act_id: str) -> str | None:
    """Return the CELEX number of `act_id`, or None if it is no act's id or does not show which part is the year."""
    if not (match := _ACT_ID_PATTERN.fullmatch(act_id)):
        return None
    act_type, first, second = match[1], int(match[2]), int(match[3])
    # Each interpretation is a year and a serial number.
    interpretations = []
    if first in _UNIFIED_YEARS or (act_type != "regulation" and _is_early_year(first)):
        interpretations.append((first, second))
    # A decision such as 2000/60 has the year first, although its serial number could be a year too.
    if _is_early_year(second) and (act_type == "regulation" or (act_type == "decision" and not interpretations)):
        interpretations.append((second, first))
    # Regulation 2019/88 is of 2019 or of 1988. The more recent act is assumed if the year could have two digits.
    if len(interpretations) != 1 and not (interpretations and second in _SHORT_YEARS):
        return None
    year, number = interpretations[0]
    is_framework_decision = act_type == "decision" and f"{first}/{second}" in _FRAMEWORK_DECISIONS
    descriptor = "F" if is_framework_decision else _DESCRIPTOR_BY_ACT_TYPE[act_type]
    return f"3{year if year > 1900 else year + 1900}{descriptor}{number:04}"


def parse_celex_number(celex_number: str) -> str | None:
    """Return the id of the act with `celex_number`, or None if that is not the number of an act since 2015."""
    match = re.fullmatch(r"3(\d{4})([RLD])(\d{4})", celex_number)
    if not match or int(match[1]) not in _UNIFIED_YEARS:
        return None
    [act_type] = (name for name, descriptor in _DESCRIPTOR_BY_ACT_TYPE.items() if descriptor == match[2])
    return f"{act_type}:{match[1]}/{int(match[3])}"


def _is_early_year(number: int) -> bool:
    return number in _SHORT_YEARS or number in _LONG_YEARS
