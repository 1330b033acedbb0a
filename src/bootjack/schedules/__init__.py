"""Response schedules: how each variable would respond if others were set."""

from bootjack.schedules import mechanisms
from bootjack.schedules.schedule import Schedule

__all__ = ["Schedule", "mechanisms"]
