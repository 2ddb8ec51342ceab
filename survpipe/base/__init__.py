"""What every layer uses: errors, whole-or-nothing writes, and how names match."""
