"""The `low-rate` kind: aggregate power at steps of about a minute, and each appliance's status at every step."""
