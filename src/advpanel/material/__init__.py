"""What the user supplies: files, the code in them, and the secrets to keep out."""
