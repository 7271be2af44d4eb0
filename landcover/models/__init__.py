"""Networks, and the run folder that stores one. The networks need only torch; `run` does not need it."""
