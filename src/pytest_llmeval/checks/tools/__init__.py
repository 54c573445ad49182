"""Checks on an agent's tool calls."""
