"""Networks that play discrete actions, and learn their values by temporal differences."""
