"""One stacked network, one training loop and one search, shared by premia and policies."""
