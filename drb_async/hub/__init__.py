"""What all workers share: the cache, the ledger and the limits. The hub sends nothing."""
