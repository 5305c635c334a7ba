"""The console: signing in, its page, and the routes that only it needs."""
