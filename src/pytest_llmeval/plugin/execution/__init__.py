"""Run items, in each xdist worker or in the only process."""
