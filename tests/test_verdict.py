"""Properties of the verdict, on any ledger."""

from hypothesis import given
from hypothesis import strategies as st

from advpanel.evidence.checks import Outcome, Proposal
from advpanel.evidence.result import DirectResult
from advpanel.protocol import dissent
from advpanel.protocol.confidence import confidence
from advpanel.protocol.ledger import Answer, Attack, Check, Final, Ledger, Seat
from advpanel.protocol.replies import Synthesis
from advpanel.protocol.tally import tally, weight

LEVELS = ["unresolved", "low", "medium", "high"]
VALUES = st.sampled_from(["1", "2", "3"])
MODELS = st.sampled_from(["gpt-4o", "gpt-4o-mini", "claude-opus-4", "gemini-2.5-pro", "mystery"])
VOTES = st.lists(st.tuples(MODELS, VALUES), min_size=2, max_size=4)
CLAIMS = st.lists(st.sampled_from(["refuted", "doubted", "held"]), min_size=4, max_size=4)


def ledger_of(votes, claims=("held",) * 4):
    ledger = Ledger()
    for label, (model, value), claimed in zip("ABCD", votes, claims, strict=False):
        ledger.seats[label] = Seat(label, "recorded", None, served=model)
        ledger.answers[label] = Answer(label, f"It is {value}.", value)
        attack = Attack(f"K{label}", "Z", label, value, "other", "I ran it.", claimed, central=True)
        ledger.attacks.append(attack)
    return ledger


def outcome(ledger):
    count = tally(ledger)
    return count.leader.answer, confidence(count, ledger).level


def add_check(ledger, **found):
    ledger.checks.append(Check("C1", "Z", Proposal("python", "..."), Outcome(why="", **found)))


@given(VOTES, CLAIMS)
def test_argument_alone_changes_neither_answer_nor_level(votes, claims):
    assert outcome(ledger_of(votes, claims)) == outcome(ledger_of(votes))


@given(VOTES, CLAIMS, VALUES | st.just("9"))
def test_a_direct_result_outranks_any_vote(votes, claims, value):
    ledger = ledger_of(votes, claims)
    add_check(ledger, evidence="direct", result=DirectResult(value))
    assert outcome(ledger) == (value, "high")


@given(VOTES, VALUES, st.sampled_from("ABCD"))
def test_a_program_or_a_ruling_never_lifts_an_answer_over_a_heavier_one(votes, value, label):
    ledger = ledger_of(votes)
    heaviest = max(weight(camp.seats, ledger) for camp in tally(ledger).camps)
    add_check(ledger, evidence="modelled", opinion=value)
    ruling = {"id": "X1", "decision": label, "reason": "So I say."}
    ledger.syntheses["Z"] = Synthesis(conclusion=[], rulings=[ruling])
    assert weight(tally(ledger).leader.seats, ledger) == heaviest


@given(VOTES, CLAIMS)
def test_every_seat_is_on_the_leading_side_or_in_the_minority(votes, claims):
    ledger = ledger_of(votes, claims)
    count = tally(ledger)
    dissenters = [seat for minority in dissent.minority(count) for seat in minority.seats]
    assert sorted([*count.leader.seats, *dissenters]) == sorted(ledger.answers)
    assert bool(dissenters) == (outcome(ledger)[1] == "unresolved")


@given(VOTES)
def test_consensus_after_debate_is_never_high_and_adds_no_family(votes):
    ledger = ledger_of(votes)
    leader = tally(ledger).leader
    for label in ledger.answers.keys() - set(leader.seats):
        ledger.finals[label] = Final("Granted.", leader.answer, "conceded")
    answer, level = outcome(ledger)
    blind = [vote for vote in votes if vote[1] == answer]
    assert answer == leader.answer
    assert LEVELS.index(level) <= LEVELS.index(outcome(ledger_of(blind))[1])
    assert level != "high" or len(blind) == len(votes)
