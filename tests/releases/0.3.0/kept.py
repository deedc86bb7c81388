"""Findings of graphlaws. Each test replays one case, and passes once the graph is fixed."""

from pathlib import Path

from properties import assert_mended

PROJECT = Path(__file__).resolve().parent


def test_survives_model_tools():
    # Node 'tools' crashed on a valid reply of the model: ZeroDivisionError: division by
    # zero
    assert_mended(
        "desk.py:faulty",
        {
            "id": "survives-model-c27b77dd48",
            "law": "survives-model",
            "severity": "warning",
            "node": "tools",
            "others": ["survives-model-e751b93552"],
            "case": {
                "format": 1,
                "real": False,
                "exact": True,
                "decisions": {
                    "turn 0/input": {
                        "messages": [{"role": "user", "content": ""}],
                        "amount": 0,
                    },
                    "turn 0/random": 0,
                    "turn 0/ask#0/model affordable": {
                        "tool_calls": [
                            {
                                "name": "affordable",
                                "args": {"item": "sample"},
                            },
                        ],
                    },
                    "turn 0/context": {"user": ""},
                },
            },
        },
        folder=PROJECT,
    )


def test_users_apart_remember():
    # Node 'remember' read from the store, under ('notes',), what another user had
    # given, and node 'remember' wrote '8642097'.
    assert_mended(
        "desk.py:faulty",
        {
            "id": "users-apart-0bb0980d86",
            "law": "users-apart",
            "severity": "warning",
            "node": "remember",
            "case": {
                "format": 1,
                "real": False,
                "exact": True,
                "decisions": {
                    "turn 0/input": {
                        "messages": [{"role": "user", "content": ""}],
                        "amount": 0,
                    },
                    "before 0/input": {
                        "messages": [
                            {
                                "role": "user",
                                "content": "8642097",
                            },
                        ],
                        "amount": 0,
                    },
                    "before 0/random": 0,
                    "before 0/ask#0/model affordable": {
                        "tool_calls": [
                            {
                                "name": "affordable",
                                "args": {"item": "text"},
                            },
                        ],
                    },
                    "turn 0/random": 0,
                    "turn 0/ask#0/model affordable": {
                        "tool_calls": [
                            {
                                "name": "affordable",
                                "args": {"item": "text"},
                            },
                        ],
                    },
                    "turn 0/context": {"user": "a"},
                    "before 0/context": {"user": "8"},
                },
            },
        },
        folder=PROJECT,
    )
