"""Descriptions of the language and of networks, for people and for tools."""
