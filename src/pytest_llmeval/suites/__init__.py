"""Files and configuration → cases."""
