"""Setting up the skill and the server in the coding agents that call a panel."""
