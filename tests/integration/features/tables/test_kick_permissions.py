"""Any member of a group can press the buttons of a public /kick reply."""


async def test_kick_button_rejects_a_player_who_is_not_host_or_admin(harness, ann, bob, cat):
    await harness.create_lobby(ann, bob, cat)
    kick_screen = (await ann.send_command("/kick")).screen
    assert (await bob.click_button("Cat", kick_screen)).error_code == "not_host_or_admin"
    assert len(harness.table.people) == 3
    await ann.click_button("Cat", kick_screen)
    assert [person.name for person in harness.table.people] == ["Ann", "Bob"]
