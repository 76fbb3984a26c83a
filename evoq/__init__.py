"""Evolution combined with reinforcement learning."""
