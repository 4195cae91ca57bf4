"""`greycard data`: the public data behind the shipped weights and the papers' studies, from its repositories."""
