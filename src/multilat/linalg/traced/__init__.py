"""Stand-ins for arrays that record what the prediction code does with them, for export."""
