"""What is said about a picture's light. The library, the commands and the review page all use these words."""

from collections.abc import Iterable

NO_EVIDENCE = "no evidence of the light, so it keeps the balance that it came with"
IN_DOUBT = "it may have a cast, but most of that is left for fear of spoiling it; --caution 0 (caution=0) removes it"
FADED = "it seems to have faded, or to be under water, which one light cannot mend; --restore (restore=True) can"


def first_of_their_kinds(notices: Iterable[str], kinds_said: set[str]) -> list[str]:
    """Those whose kind has not been said yet, which it now is. Notices of a kind differ only in brackets."""
    by_kind = {notice.partition("(")[0]: notice for notice in notices}
    fresh = [notice for kind, notice in by_kind.items() if kind not in kinds_said]
    kinds_said.update(by_kind)
    return fresh
