"""Users' functions as statistics: the rows that they get, their calls, and what they return."""
