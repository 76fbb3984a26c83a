"""One episode of a policy, as a scene and traces: in a terminal, or as a GIF."""
