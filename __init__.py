"""Record, label, clean and learn from appliances' voltage and current."""
