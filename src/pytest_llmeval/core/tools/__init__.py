"""Read an agent's tool calls, compare their arguments and format them."""
