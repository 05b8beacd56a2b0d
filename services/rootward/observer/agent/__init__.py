"""What the observer does about a live incident: probes it, plans repairs, or asks for help."""
