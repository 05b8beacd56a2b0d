"""Every setting, with its default and meaning, and how they are loaded."""
