"""The density weight (the OPAL paper's Eq. 2): exact, estimated from a sample, or raced."""
