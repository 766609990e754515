"""The settings: what each is, and where its value comes from."""
