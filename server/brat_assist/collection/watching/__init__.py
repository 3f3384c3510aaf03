"""The background work of a running sidecar."""
