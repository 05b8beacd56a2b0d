"""The web pages and the post-mortem. They are made from what the API gives, and act through it."""
