"""Every format on disk, and the reading and writing of users' tables. See docs/formats.md."""
