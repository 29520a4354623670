"""Money set aside for the rows under way, so that a budget buys whole rows and not many halves."""

from advpanel.protocol.budget import Budget
from advpanel.result import Result

_MARGIN = 2
_LEAST_ROOM = 0.01


class Allowance:
    def __init__(self, budget: Budget, first_guess: float) -> None:
        self._budget, self._first_guess = budget, first_guess
        self._rooms: dict[int, float] = {}  # by row
        self._least = 0.0
        self._rows, self._dollars = 0, 0.0

    @property
    def left(self) -> float:
        return self._budget.max_cost - self._budget.spent.dollars

    def take(self, row: int, at_once: int) -> float | None:
        """The room for one more row, or None if it must wait. A row on its own never waits."""
        guess = self._first_guess * self._budget.overrun
        usual = self._dollars / self._rows if self._rows else guess
        # A budget with money to spare need not keep a row on a tight rein.
        room = max(self._least, _MARGIN * usual, self.left / at_once / _MARGIN)
        if self._rooms and room > max(0, self.left - sum(self._rooms.values())):
            return None
        self._rooms[row] = max(0, min(room, self.left))
        return self._rooms[row]

    def give_back(self, row: int) -> None:
        del self._rooms[row]

    def learn(self, finished: Result) -> None:
        self._rows += 1
        self._dollars += sum(self._budget.charge(s.usage).dollars for s in finished.panel.seats)

    def widen(self, outgrown: float) -> None:
        self._least = max(self._least, _MARGIN * outgrown, _LEAST_ROOM)
