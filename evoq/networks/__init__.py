"""How weights are laid out."""
