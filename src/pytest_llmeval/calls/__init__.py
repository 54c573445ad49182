"""One request → one reply: the cache, the budget, and each target's limits and retries."""
