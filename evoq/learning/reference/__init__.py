"""The specification of the update, in PyTorch with autograd. The tuned back ends are held to it."""
