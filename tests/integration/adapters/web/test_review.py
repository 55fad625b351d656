"""Game reviews in the web client."""

# ruff: noqa: F811

from tests.support.reviews import (
    blunder_deal,  # noqa: F401
    find_last_mistake,
    no_advice,  # noqa: F401
    play_recorded_moves,
    review_gate,  # noqa: F401
)


def list_action_tokens(reply):
    return [button["token"] for row in reply["screen"]["rows"] for button in row]


async def test_review_reports_progress_and_offers_retry(client_factory, review_gate, blunder_deal):
    ann, bob = await client_factory.create_table("Ann", "Bob")
    await play_recorded_moves(client_factory.app, ann.game["id"])
    await ann.sync_frames()
    review_gate.clear()
    reply = await ann.send_callback(ann.find_token("|review|"))
    assert "▱" in reply["notice"]
    assert "▰" in (await ann.read_until("reply"))["notice"]  # the gate reports 50% and blocks
    await ann.send_callback(ann.find_token("|rules|"))  # The review does not block the socket.
    review_gate.set()
    while "|retry|" not in str(reply):
        reply = await ann.read_until("reply")
    assert not (await ann.send_callback(list_action_tokens(reply)[-1])).get("refusal")
    assert ann.game["offers"] and set(ann.hand) == set(find_last_mistake(0).view.hand)
    assert "|retry|" not in str((await bob.sync_frames()).frames)
