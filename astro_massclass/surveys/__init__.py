"""Records, not logic: bands, the column names of known catalogues, and where their archives are."""
