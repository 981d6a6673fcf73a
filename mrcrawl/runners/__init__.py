"""Running jobs in this process, on all cores, on Hadoop or on EMR."""
