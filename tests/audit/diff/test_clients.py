"""A diff sees what is handed to an object that a client has returned."""

import pytest

from tests.audit.support import listening

pytestmark = pytest.mark.any_langgraph

DRIVER = """
    import socket

    def connect(port):
        socket.create_connection(("127.0.0.1", port))
"""
SHIP = """
    import driver

    class State(TypedDict):
        item: str

    def ship(state):
        connection = driver.connect(PORT)
        connection.cursor().execute(
            "INSERT INTO parcels VALUES (%s, 1) ON CONFLICT DO NOTHING", ("heavy",)
        )
        connection.channel().publish(body="shipped")
        return {"item": str(connection.status().get("item"))}

    graph = row(State, ship).compile()
"""


@pytest.mark.parametrize(
    ("edits", "laws"),
    [
        ({'"shipped"': '"lost"'}, ["same-effects"]),
        ({'"heavy"': '"light"'}, ["same-effects"]),
        ({"(%s, 1)": "(%s, 2)"}, ["same-effects"]),
        ({"connection.channel()": "receipt = connection.channel()"}, []),
        ({"parcels VALUES": "parcels   VALUES"}, []),
        ({'.get("item")': '["item"]'}, []),
    ],
)
def test_a_message_and_a_statement_are_compared(diff, install, edits, laws):
    install("driver", DRIVER)
    with listening() as listener:
        result = diff(SHIP.replace("PORT", str(listener.port)), edits)
    assert [finding.law for finding in result.failures()] == laws
    assert result.passed() == (not laws)
