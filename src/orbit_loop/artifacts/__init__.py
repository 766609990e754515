"""What Orbit writes for people and programs: the loop folder's files and the footer."""
