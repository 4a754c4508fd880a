"""The density of Eq. 2: exact, estimated from a sample, or raced until the best row is known."""
