"""The scenarios. Every module here is loaded, and registers its own with @scenario."""
