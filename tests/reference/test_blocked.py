"""With --reference too, one mistake is charged once, and a second one is still reported."""

import pickle
from dataclasses import replace

import pytest

from properties.grading import grader
from properties.grading.plan import Plan
from properties.reference.plan import plan_for

pytestmark = pytest.mark.any_langgraph

SOLUTION = '''
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import tool
from langgraph.store.base import BaseStore

__all__ = ["RATE", "tax", "keep", "greet", "bill"]
RATE = 3

@tool
def tax(amount: int) -> int:
    """The tax."""
    if amount < 0:
        raise ValueError("SECRET")
    return 0 if amount < 100 else 10

async def keep(store: BaseStore, total: int) -> None:
    store.put(("bills",), "last", {"total": total})

def greet(model: BaseChatModel) -> str:
    return model.invoke("Greet").content + "!"

async def bill(store: BaseStore, model: BaseChatModel, amount: int) -> str:
    total = tax.invoke({"amount": abs(amount)}) + RATE
    await keep(store, total)
    return greet(model) if amount == 7 else f"{total} won"
'''
RATE, TAX = ("RATE = 3", "RATE = 4"), ("amount < 100", "amount <= 100")
KEEP, GREET, BILL = ('"last"', '"latest"'), ('"!"', '"?"'), (" won", " dollars")
UNUSED_RATE = ("+ RATE", "+ 3")


@pytest.fixture(scope="module")
def plan(pool, tmp_path_factory):
    (file := tmp_path_factory.mktemp("lab") / "till.py").write_text(SOLUTION)
    return plan_for(file, Plan(examples=4, follow_through=True), pool)


@pytest.fixture
def graded(plan, pool, tmp_path):
    def grade(steps, *edits):
        text = SOLUTION.replace("SECRET", "own")
        for old, new in edits:
            text = text.replace(old, new)
        (tmp_path / "till.py").write_text(text)
        uploads = grader.collect([tmp_path], tmp_path / "scratch", plan)
        [result] = grader.grade(uploads, replace(plan, steps=steps), pool)
        assert [step.status for step in result.steps] == ["failed"] * len(steps)
        assert b"SECRET" not in pickle.dumps(result)
        return result

    return grade


def test_the_step_whose_mistake_matters_is_named_and_the_blocked_one_earns_its_point(graded):
    result = graded({1, 2, 5}, RATE, UNUSED_RATE, TAX)
    assert [step.blocked_by for step in result.steps] == [None, None, 2]
    assert (result.score, result.steps[2].failures[0].hint) == (1, "")


def test_a_second_mistake_is_told_with_the_first_corrected(graded):
    result = graded({3, 5}, KEEP, ("amount == 7", "amount == 8"))
    assert result.score == 0 and result.steps[1].has_own_mistake
    assert result.steps[1].failures[0].message.startswith("The checker corrected keep for")


def test_a_step_waits_for_a_function_that_the_solution_cannot_answer_for(graded):
    result = graded({4, 5}, GREET)
    assert (result.score, result.steps[1].waits_for) == (0, 4)


def test_a_run_without_that_function_is_still_judged(graded):
    assert graded({4, 5}, GREET, BILL).steps[1].has_own_mistake
