"""An agent's tool calls: reading them, comparing their arguments and showing them."""
