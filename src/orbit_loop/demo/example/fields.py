def split(line):
    """Split one line of CSV into its fields."""
    return line.split(",")
