"""The only service that changes anything: it checks, applies, watches, and commits or undoes."""
