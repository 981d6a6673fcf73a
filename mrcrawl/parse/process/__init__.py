"""The supervised child process in which bodies are parsed."""
