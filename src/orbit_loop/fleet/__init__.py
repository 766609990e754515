"""The same loop on Temporal. There is no loop logic here: a worker runs the ordinary driver.

Temporal decides which worker has a loop, notices when it dies, and carries a person's word to it. The journal
travels through the git remote (`shared_log.py`), where a push that must be a fast-forward shuts out any
worker that has been replaced.
"""
