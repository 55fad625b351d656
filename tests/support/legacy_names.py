"""The field names that the frozen fixtures' `expected.json` files use for today's models."""

from dataclasses import fields

# For each class, pairs of the current name and the name in release 0.2.0.
_RENAMED_FIELDS = {
    "Chat": (
        "channel_ids=channels last_game_type=game is_greeted=greeted uses_threads=threads "
        "turn_settings=turns"
    ),
    "Person": (
        "username=handle has_opened_dm=opened_dm game_counts=played prefers_group_hand=plays_here"
    ),
    "Channel": "channel_id=channel group_id=chat thread_id=thread",
    "RatingHistory": "first_game_at=began last_game_at=ended",
    "Leaderboard": "is_banned=barred requester_row=own page_count=pages",
    "RatingChange": "delta=change is_provisional=provisional",
    "HeadToHead": "win_count=ahead loss_count=behind draw_count=level",
    "ModerationAction": (
        "action_type=act admin_name=admin game_ended_at=ended game_count=games game_type=kind "
        "applied_at=made subject_id=subject"
    ),
    "Standing": (
        "durak_count=duraks game_count=games person_id=person is_provisional=provisional "
        "win_count=wins"
    ),
    "PlayerStats": (
        "is_banned=barred durak_count=duraks epaulette_count=epaulettes game_count=games "
        "game_type=kind opponents=rivals title_count=titles win_count=wins"
    ),
    "Activity": ("last_moved_at=last_moved last_move_step=last_step move_count=moves"),
    "Enrollment": (
        "banned_person_ids=barred invite_code=code waitlist=queue removed_seats=removed"
    ),
    "SeatStatus": (
        "has_moved=acted has_cancel_vote=agrees is_away=away dropped_out_at=dropped "
        "exit_reason=exit has_left=left missed_turn_count=missed pause_count=pauses "
        "has_resigned=resigned"
    ),
    "Deal": (
        "dealer_index=dealer is_lead_earned=earned_lead first_table_id=first game_number=number"
    ),
    "Exposure": (
        "is_announced=announced is_delivered=delivered catchable_at=opens started_at=since"
    ),
    "TableLocation": (
        "chat_id=chat url=link parent_channel_id=parent channel=place leaderboard_id=pool "
        "is_shared=shared slot=spot tournament_id=tournament"
    ),
    "Routing": "closed_routes=closed open_routes=open",
    "Seat": ("status=attendance difficulty=level is_guest=guest score=tally is_unrated=unrated"),
    "TableSettings": (
        "is_lesson=lesson retry_position_id=retry is_text_only=text_only turn_settings=turns"
    ),
    "Table": (
        "enrollment=admission close_reason=ending location=home host_id=host game_type=kind "
        "submenu=page request_hashes=receipts timestamps=times"
    ),
    "SeatScore": (
        "has_fool_cap=cap durak_count=duraks epaulette_count=epaulettes remaining_cards=left_with "
        "finish_position=place win_count=wins"
    ),
    "Timestamps": ("active_at=active moved_at=moved paused_at=paused turn_started_at=turn_began"),
    "Timing": "computer_declined_at=declined race_pressed_at=pressed",
    "Turn": (
        "clock_started_at=clock is_extended=extended is_reminded=nudged is_overdue=overdue "
        "started_at=since is_warned=warned"
    ),
    "Entrant": (
        "is_dm_closed=dm_closed supports_ephemeral=ephemeral forfeited_table_number=gave_up "
        "has_left=left ranked_count=rank_of is_sitting_out=resting waiting_since=since"
    ),
    "Pairing": (
        "ended_at=ended table_number=number person_ids=people finish_positions=places "
        "table_id=table"
    ),
    "TournamentStanding": "win_count=firsts game_count=games person_id=person",
    "Tournament": (
        "ended_at=ended location=home game_type=kind duration_minutes=minutes opened_at=opened "
        "opener_id=opener"
    ),
    "StoredMessage": "owner_id=table recipient=to",
}


def to_legacy_dict(model):
    """Return the fields of the dataclass instance `model` under their 0.2.0 names."""
    pairs = _RENAMED_FIELDS.get(type(model).__name__, "").split()
    old_names = dict(pair.split("=") for pair in pairs)
    return {old_names.get(f.name, f.name): getattr(model, f.name) for f in fields(model)}
