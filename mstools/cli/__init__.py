"""One file per command. Importing one loads click and nothing heavier."""
