"""The examiner's jobs: comparisons, page checks, validation studies and their records."""
