"""The race, which proves that the first row of an ask scores nearly best."""
