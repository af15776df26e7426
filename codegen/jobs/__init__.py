"""What the Sisyphus job decides and does, in terms that need no Sisyphus."""
