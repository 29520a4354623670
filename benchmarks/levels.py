"""What the confidence levels mean: every recorded panel of 2 and 3 models, by the verdict rule.

    python benchmarks/levels.py DATA.jsonl.gz...

Each row needs `answer`, and `recorded` with each model's raw reply. No model is called: each
answer is attacked once, and no attack succeeds.
"""

import gzip
import json
import sys
from collections import Counter
from functools import cache
from itertools import combinations
from pathlib import Path

from advpanel.protocol.answers import same_answer
from advpanel.protocol.confidence import confidence
from advpanel.protocol.ledger import Answer, Attack, Ledger, Seat
from advpanel.protocol.outside import read_outside
from advpanel.protocol.tally import tally

LEVELS = ("unresolved", "low", "medium", "high")


@cache
def verdict(models, sides):
    """The level and the leading seat. They depend only on who sits, and who agrees with whom."""
    ledger = Ledger()
    for label, model, side in zip("ABC", models, sides, strict=False):
        ledger.seats[label] = Seat(label, "recorded", None, served=model)
        ledger.answers[label] = Answer(label, str(side), str(side))
        ledger.attacks.append(Attack(f"K{label}", "Z", label, str(side), "other", "", "held"))
    count = tally(ledger)
    return confidence(count, ledger).level, "ABC".index(count.leader.seats[0])


def score(path):
    total, wrong = Counter(), Counter()
    with gzip.open(path) as rows:
        for row in map(json.loads, rows):
            answers = {model: read_outside(text)[1] for model, text in row["recorded"].items()}
            right = {m: a is not None and same_answer(a, row["answer"]) for m, a in answers.items()}
            agree = {
                (m, n)
                for (m, a), (n, b) in combinations(answers.items(), 2)
                if a is not None and b is not None and same_answer(a, b)
            }
            for models in (*combinations(answers, 2), *combinations(answers, 3)):
                sides = tuple(
                    next(at for at, m in enumerate(models) if m == n or (m, n) in agree)
                    for n in models
                )
                level, leader = verdict(models, sides)
                total[level] += 1
                wrong[level] += not right[models[leader]]
    return [f"{wrong[level] / total[level]:.1%} of {total[level]:,}" for level in LEVELS]


if __name__ == "__main__":
    print("| Set |", " | ".join(f"`{level}`" for level in LEVELS), "|")
    for name in sys.argv[1:]:
        print(f"| {Path(name).name.partition('.')[0]} |", " | ".join(score(name)), "|")
