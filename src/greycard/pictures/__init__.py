"""Every kind of picture, in memory or in a file, behind the one protocol in `picture`."""
