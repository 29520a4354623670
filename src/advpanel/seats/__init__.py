"""Who sits on a panel, and how each kind of model is called."""
