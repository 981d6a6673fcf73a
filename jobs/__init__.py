"""One MapReduce job a file, installed as mrcrawl.jobs."""
