"""Three tasks, each specified in another way. Only the prompts and tests are public."""

import statistics

from hypothesis import strategies as st

from crucible import CodeTask, Relation

# A reference, and strategies that say which inputs are valid.
median = CodeTask(
    entry_point="median",
    prompt="Write median(values), for a non-empty list of integers.",
    tests="assert median([3, 1, 2]) == 2",
    reference=statistics.median,
    strategies=[st.lists(st.integers(-1000, 1000), min_size=1)],
)

# No reference: only what must be true of any right answer.
split_bill = CodeTask(
    entry_point="split_bill",
    prompt="Write split_bill(cents, people): a list of shares, as even as they can be.",
    tests="assert split_bill(900, 3) == [300, 300, 300]",
    precondition=lambda cents, people: cents >= 0 and 1 <= people <= 50,
    invariants={
        "the shares add up": lambda shares, cents, people: sum(shares) == cents,
        "the shares are even": lambda shares, cents, people: max(shares) - min(shares) <= 1,
    },
    relations={
        "a cent more each": Relation(
            transform=lambda cents, people: (cents + people, people),
            holds=lambda before, after: after == [share + 1 for share in before],
        )
    },
)

# Several answers are right, so a checker decides.
peak = CodeTask(
    entry_point="peak",
    prompt="Write peak(heights): the index of any greatest item of a non-empty list.",
    tests="assert peak([1, 5, 2]) == 1",
    precondition=lambda heights: len(heights) > 0,
    checker=lambda index, heights: heights[index] == max(heights),
)
