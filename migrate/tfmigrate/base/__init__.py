"""What every layer uses: findings, errors, processes and git."""
