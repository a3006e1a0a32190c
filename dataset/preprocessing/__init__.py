"""From recorded signal to what models see. Building and prediction share it."""
