"""What the HTTP services share: errors, probes, metrics and the caller."""
