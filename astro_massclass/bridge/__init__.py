"""The SAMP client, for TOPCAT and Aladin."""
