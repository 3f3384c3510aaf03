"""The proxy in front of brat, which adds logins, locks and the review panel."""
