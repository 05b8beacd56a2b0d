"""GraphRCA's method as published (its section 3). docs/graphrca.md has the choices made."""
