"""The Flask app: the dashboard, the JSON API, and the reverse proxy to brat."""
