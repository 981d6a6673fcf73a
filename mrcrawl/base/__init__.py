"""What every layer needs: errors, child processes, words, and records as Arrow tables."""
