"""Where `crosscut serve` listens and keeps its files, and so where a client looks first."""

HOST, PORT = "127.0.0.1", 8000
DATA_DIR, STORE_FILE, KEY_FILE = "crosscut-data", "store.db", "api-key"
