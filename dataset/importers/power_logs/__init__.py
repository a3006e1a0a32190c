"""From the rows of a power log to meters on a regular time grid."""
