"""How far a survey has come, in words and in figures."""

import math

from indoor_rem.planning.surveyor import Surveyor


def describe(surveyor: Surveyor, obstacle: str = "") -> str:
    """One line. `obstacle` is whatever forbids driving just now."""
    state: str = surveyor.state
    if surveyor.reason or (obstacle and state != "finished"):
        return f"{'waiting' if obstacle and surveyor.is_active else state}: {surveyor.reason or obstacle}"
    if not surveyor.outlook or state == "patrolling":
        return state
    words = f"{'waiting for a scan' if surveyor.is_listening else state}: "
    words += f"{math.floor(100 * surveyor.outlook.surveyed_share)}% surveyed"
    if state == "finished":
        return words
    minutes = math.ceil(surveyor.seconds_left / 60)
    if surveyor.goals.exploring and state != "returning":
        return f"{words} of the map so far, at least {minutes} min left"
    return f"{words}, about {minutes} min left"


def figures(surveyor: Surveyor) -> dict[str, object]:
    values: dict[str, object] = {
        "state": surveyor.state,
        "goal": surveyor.goal and _place(surveyor.goal),
        "driven_m": round(surveyor.driven_m, 1),
        "unreachable": " ".join(map(_place, surveyor.goals.unreachable)),
    }
    if outlook := surveyor.outlook:
        values["surveyed_pct"] = round(100 * outlook.surveyed_share, 1)
        values["seconds_left"] = round(surveyor.seconds_left)
        values["beyond_link_m2"] = round(outlook.beyond_link.sum() * outlook.ground.cell_m2, 1)
    return values


def _place(place: tuple) -> str:
    return f"{place[0]:.2f},{place[1]:.2f}"
