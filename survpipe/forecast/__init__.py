"""What lies ahead of the active customers: who will leave, what it will cost, and what to try."""
