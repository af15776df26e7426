"""The command line: one file for each command, listed in `dispatch.COMMANDS`."""
