"""Groups signals and alerts into incidents and ranks their causes."""
