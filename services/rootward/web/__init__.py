"""What every HTTP service shares: tokens, health and metrics."""
