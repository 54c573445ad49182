"""Turn one request into one reply, using the cache, the budget, and each target's limits and retries."""
