"""One run in memory: the strategies of `ask`, with a data set's true classes as the oracle."""
