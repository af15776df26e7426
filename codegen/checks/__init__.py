"""The errors and the warnings that only the whole typed graph can show."""
