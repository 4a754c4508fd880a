"""The public calls on pools and arrays. They check their arguments and hand the work on."""
