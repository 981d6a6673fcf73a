"""HTTP, TLS and cookies, and the browser."""
