"""What happens within a lifetime: an actor is fitted to a critic, which may itself be learning."""
