"""What stands between a claim of DONE and DONE."""
