"""What an operator watches: workers, metrics and health."""
