"""The files that people get and send back: sheets, other tools' formats, cost files and exports."""
