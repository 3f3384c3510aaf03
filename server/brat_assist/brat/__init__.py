"""Downloads, starts and calls brat, and reads and edits its `.conf` files."""
