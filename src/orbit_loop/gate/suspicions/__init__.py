"""Signs of cheating that honest work shows now and then, so that a person has to judge them."""
