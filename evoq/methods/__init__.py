"""Each method joins a strategy, a learner and a task. None touches a file."""
