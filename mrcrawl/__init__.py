"""A polite web crawler that runs breadth-first rounds of MapReduce jobs."""
