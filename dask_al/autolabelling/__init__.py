"""Labels a pool unattended, with a function or a command as the labeller."""
